"""Holds a passing run's output, both streams, to what the parsers of nccl-tests need.

Usage: check_table.py RANKS <OUTPUT
"""
import re
import sys

HEADER = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong".split()
HALF = r" +\d+(\.\d+)? +\d+(\.\d+)? +\d+(\.\d+)? +0"
ROW = re.compile(r" *\d+ +\d+ +\w+ +\w+ +-?\d+" + HALF * 2)
DEVICE = re.compile(r"#  Rank +\d+ Group +\d+ Pid +\d+ on +\S+ device +\d+ \[\S+\] .+")

text = sys.stdin.read()
lines = [line for line in text.splitlines() if line]


def only(phrase):
    found = [number for number, line in enumerate(lines) if phrase in line]
    assert len(found) == 1, f"{len(found)} lines have {phrase!r}"
    return found[0]


banner, bounds, average = only("out-of-place"), only("Out of bounds values"), only("bandwidth")
assert lines[banner + 1].split() == HEADER
assert re.fullmatch(r"# Avg bus bandwidth    : \d+(\.\d+)? ", lines[average]), lines[average]
assert "FAILED" not in text and "Test failure" not in text

rows = [number for number, line in enumerate(lines) if not line.startswith("#")]
assert rows and banner < rows[0] and rows[-1] < bounds < average
for number in rows:
    assert ROW.fullmatch(lines[number]), lines[number]
for line in lines:
    assert " on " not in line or DEVICE.fullmatch(line), line
    assert not line.startswith("#") or not re.search(r"\d+ +\d+ +\w+ +\w+ +-?\d+( +[\d.]+){3}", line), line
assert sum(bool(DEVICE.fullmatch(line)) for line in lines) == int(sys.argv[1])
