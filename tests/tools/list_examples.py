"""Prints the examples of a manual page or of a README, one a line: STATUS, HOSTS and COMMAND.

An example is a .Dl line, or a line of a literal block that begins with "$ " or with one of our
commands. A comment before the line or block may say, as `.\\" test: ...` or `<!-- test: ... -->`:

    exit N          the status that it ends with
    hosts N         it needs that many hosts
    first COMMAND   what prepares its input
    by FILE         that suite runs it
    not a command

Runs that suit only a cluster are made smaller and shorter, and otherwise stay as they are.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = re.compile(
    r"(\w+=\S* +)*(mpirun |mpiexec |srun |sbatch |make\b|cc |tar |scripts/|build/|"
    r"collmark-[a-z]+( |$)|[a-z_]+_perf( |$))"
)
# These build the tree that the examples run in.
RUN_ELSEWHERE = {
    "scripts/quickstart": "tests/product.bats",
    "scripts/test": ".ci/run",
    "collmark-gpu/gpu-check": "tests/full/gpu.bats",
}
MOST_RANKS = 8


def render(mdoc):
    """The lines as a reader sees them."""
    page = ".Dd January 1, 2000\n.Dt A 1\n.Os\n.Sh NAME\n.Nm a\n.Nd a\n.Sh TEXT\n" + mdoc + "\n"
    text = subprocess.run(
        ["mandoc", "-Tascii", "-Owidth=1000"], input=page, text=True, capture_output=True, check=True
    ).stdout
    text = re.sub(".\b", "", text)
    return text.split("\nTEXT\n", 1)[1].rstrip().rsplit("\n", 1)[0]


def manual_pieces(text):
    pattern = r'^\.\\" test: ([^\n]*)|^(\.Dl [^\n]*)|^(\.Bd -(?:literal|unfilled).*?^\.Ed)'
    for note, line, block in re.findall(pattern, text, re.M | re.S):
        yield note, "$ " + render(line).strip().removeprefix("$ ") if line else block and render(block)


def readme_pieces(text):
    pattern = r"^<!-- test: ([^\n]*?) -->|^```[^\n]*\n(.*?)^```|(?<=\n\n)((?:    [^\n]*\n)+)"
    for note, fenced, indented in re.findall(pattern, text, re.M | re.S):
        yield note, fenced or indented


def commands_in(block):
    lines = [line.strip() for line in re.sub(r"\\\n\s*", "", block).splitlines()]
    if any(line.startswith("$ ") for line in lines):
        return [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if line] if any(map(COMMAND.match, lines)) else []


def scaled_down(command):
    command = re.sub(
        r"(mpirun [^|;&]*?-np) (\d+)",
        lambda found: f"{found[1]} {found[2] if int(found[2]) <= MOST_RANKS else 4}",
        command,
    )
    command = re.sub(r"--duration[ =]\S+", "--duration 1s", command)
    return re.sub(r"( -[be]) (\d+G|\d{3,}M|[2-9]\dM)\b", r"\1 16M", command)


def examples(pieces):
    notes = []
    for note, block in pieces:
        if note:
            notes.append(note)
            continue
        status, hosts, wanted = "0", "1", commands_in(block)
        for note in notes:
            word, _, rest = note.partition(" ")
            if word == "exit":
                status = rest
            elif word == "hosts":
                hosts = rest
            elif word == "first":
                yield "0", "1", rest
            elif note == "not a command" or word == "by" and (ROOT / rest).is_file():
                wanted = []
            else:
                sys.exit(f"cannot follow the note 'test: {note}'")
        notes = []
        for command in wanted:
            suites = [suite for text, suite in RUN_ELSEWHERE.items() if text in command]
            if not suites or not (ROOT / suites[0]).is_file():
                yield status, hosts, scaled_down(command)


page = Path(sys.argv[1])
for example in examples((readme_pieces if page.suffix == ".md" else manual_pieces)(page.read_text())):
    print(*example)
