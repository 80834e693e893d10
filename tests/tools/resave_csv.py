"""Saves a CSV file as a German spreadsheet might. Usage: resave_csv.py FROM TO"""
import csv
import re
import sys

with open(sys.argv[1], newline="", encoding="utf-8") as file:
    header, *records = csv.reader(file, strict=True)
versions = [at for at, name in enumerate(header) if "version" in name]
with open(sys.argv[2], "w", newline="", encoding="utf-16") as file:
    writer = csv.writer(file, delimiter=";")
    writer.writerows([["Messungen"], [], ["Notiz"] + [name.upper() for name in reversed(header)]])
    for record in records:
        cells = [
            cell.replace(".", ",") if re.fullmatch(r"\d+\.\d+", cell) and at not in versions else cell
            for at, cell in enumerate(record)
        ]
        writer.writerows([["gut"] + cells[::-1], [""] * 3])
