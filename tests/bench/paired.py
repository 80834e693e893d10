"""Usage: paired.py LABEL SIDE /|- SIDE [LEAST MOST], with "ROUND SIDE VALUE" lines as input."""
import math
import statistics
import sys

label, ours, operator, theirs, *target = sys.argv[1:]
values = {}
for line in sys.stdin:
    _, side, value = line.split()
    values.setdefault(side, []).append(float(value))
pairs = sorted(a / b if operator == "/" else a - b for a, b in zip(values[ours], values[theirs]))

# Order statistics give the median's 95% interval; below 9 pairs it is the whole range.
count, skipped = len(pairs), 0
while sum(math.comb(count, i) for i in range(skipped + 2)) <= 0.025 * 2**count:
    skipped += 1
figure = statistics.median(pairs)
sides = " ".join(f"{statistics.median(values[side]):9.5g}" for side in (ours, theirs))
line = f"  {label:20} {f'{ours} {operator} {theirs}':42} {sides} {figure:6.2f}"
low, high = pairs[skipped], pairs[-1 - skipped]
line += f" ({low:.2f} to {high:.2f}, {count} pairs)"
if target:
    least, most = map(float, target)
    bounds = f"{least:g} to {most:g}" if least > 0 else f"at most {most:g}"
    line += f"  target {f'at least {least:g}' if math.isinf(most) else bounds}:"
    line += " met" if least <= figure <= most else " MISSED"
    if low < least < high or low < most < high:
        line += ", within the noise"
print(line)
