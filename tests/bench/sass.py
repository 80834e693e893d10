"""Counts the instructions for 16 bytes in the kernels' loops for float sums.

Usage: sass.py NOW NOW_MARKED RELEASE RELEASE_MARKED, each the output of cuobjdump -sass.
"""

import re
import sys


def count(pattern, body):
    return sum(bool(re.search(pattern, text)) for text in body)


def chunks(body):
    return count(r"(LD|ST)G?\.E\.128", body)


def chunk_loops(listing):
    code = [(int(at, 16), text) for at, text in re.findall(r"/\*(\w{4,})\*/\s+(.*?);", listing)]
    jumps = [(re.search(r"BRA.* 0x(\w+)", text), at) for at, text in code]
    loops = [(int(jump[1], 16), at) for jump, at in jumps if jump and int(jump[1], 16) < at]
    for start, end in loops:
        # A loop within it makes half a chunk, and so runs twice.
        spans = [(start, end)] + [(a, b) for a, b in loops if start < a and b < end]
        body = [text for a, b in spans for at, text in code if a <= at <= b]
        if chunks(body):
            yield body


def read_loops(path, kernel):
    with open(path, encoding="utf-8") as file:
        return list(chunk_loops(file.read().split(f"Function : {kernel}")[1].split("Function : ")[0]))


def cost(plain, marked, marker):
    """A slower loop with the same marker takes only the chunks that are left over."""
    shapes = [[(chunks(body), bool(count("I2F", body))) for body in side] for side in (plain, marked)]
    if shapes[0] != shapes[1]:
        sys.exit("the markers changed the order of the loops")
    bodies = [body for body, twin in zip(plain, marked) if count(rf"PMTRIG {1 << marker:#x}\b", twin)]
    if any(count(r"\b(LDL|STL)\b", body) for body in bodies):
        sys.exit("a loop spills")
    return min(len(body) / chunks(body) for body in bodies)


for name in ("fill", "check"):
    listings = [read_loops(path, f"collmark_{name}") for path in sys.argv[1:]]
    for number, type_name in enumerate(("float", "bfloat16", "fp8")):
        now, release = ([cost(*side, 2 * number + i) for i in (0, 1)] for side in (listings[:2], listings[2:]))
        ratio = sum(now) / sum(release)
        print(
            f"  {name:6}{type_name:9}{ratio:6.3f}  {now[0]:.1f} + {now[1]:.1f} against"
            f" {release[0]:.0f} + {release[1]:.0f}; 0.6 is {'met' if ratio <= 0.6 else 'MISSED'}"
        )
