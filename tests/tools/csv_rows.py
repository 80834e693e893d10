"""Prints columns of a CSV file's matching rows. Usage: csv_rows.py FILE COLUMNS [COLUMN=VALUE]..."""
import csv
import sys

path, columns, *filters = sys.argv[1:]
wanted = [condition.split("=", 1) for condition in filters]
with open(path, newline="", encoding="utf-8") as file:
    header, *records = csv.reader(file, strict=True)
for number, record in enumerate(records, start=2):
    if len(record) != len(header):
        sys.exit(f"{path}: row {number} has {len(record)} fields, and the header {len(header)}")
    row = dict(zip(header, record))
    if all(row[column] == value for column, value in wanted):
        print(*(row[column] for column in columns.split(",")))
