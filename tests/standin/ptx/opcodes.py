"""What each PTX opcode does, in C. Most new opcodes need only one line in the table at the end."""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import Callable

from operands import OperandError, Scope, c_name, elements
from syntax import TYPES, Instruction

# By the whole opcode, such as "mul.lo.s32", so that an unknown modifier is an unknown opcode.
OPCODES: dict[str, Callable[[Scope, Instruction], str]] = {}


def operands_of(instruction: Instruction, count: int) -> list[str]:
    if len(instruction.operands) != count:
        raise OperandError(f"it has {len(instruction.operands)} operands, and needs {count}")
    return instruction.operands


def compute(types: list[str], formula: str, scope: Scope, instruction: Instruction) -> str:
    result, *sources = operands_of(instruction, len(types))
    values = [scope.read(source, ptx_type) for source, ptx_type in zip(sources, types[1:])]
    value = formula.format(**dict(zip("abcd", values)), bits=TYPES[types[0]])
    return scope.write(result, types[0], value)


def define(name: str, types: str, signature: str, formula: str) -> None:
    """Adds NAME.TYPE for each of the types.

    The signature has the types of the result and of the sources {a} to {d}. In it, T is the
    opcode's type, W is twice as wide, and U is T without a sign, so that arithmetic wraps.
    {bits} is the width of the result.
    """
    for ptx_type in types.split():
        bits = TYPES[ptx_type]
        letters = {"T": ptx_type, "U": f"u{bits}", "W": f"{ptx_type[0]}{2 * bits}"}
        operand_types = [letters.get(word, word) for word in signature.split()]
        OPCODES[f"{name}.{ptx_type}"] = partial(compute, operand_types, formula)


def move_bits(bits: int, scope: Scope, instruction: Instruction) -> str:
    """mov.b32 and mov.b64 also join and split halves: {low, high}."""
    result, source = operands_of(instruction, 2)
    whole, half = f"b{bits}", f"b{bits // 2}"
    if result.startswith("{"):
        low, high = elements(result, "{}", 2)
        value = scope.read(source, whole)
        return scope.write(low, half, value) + scope.write(high, half, f"{value} >> {bits // 2}")
    if source.startswith("{"):
        low, high = (scope.read(member, half) for member in elements(source, "{}", 2))
        return scope.write(result, whole, f"({whole}){high} << {bits // 2} | {low}")
    return scope.write(result, whole, scope.read(source, whole))


def convert(result_type: str, source_type: str, scope: Scope, instruction: Instruction) -> str:
    result, source = operands_of(instruction, 2)
    value = scope.read(source, source_type, or_wider=True)
    return scope.write(result, result_type, value, or_wider=True)


def access(ptx_type: str, count: int, address: str, line: int, statements: list[str]) -> str:
    """Runs the statements with `memory` pointing to the address, which must be aligned."""
    return (
        f"{{ {ptx_type} *memory = ({ptx_type} *)({address}); "
        f"REQUIRE_ALIGNED(memory, {count * TYPES[ptx_type] // 8}, {line}); "
        f"{' '.join(statements)} }}"
    )


def vector(operand: str, count: int) -> list[str]:
    return elements(operand, "{}", count) if count > 1 else [operand]


def load(ptx_type: str, count: int, scope: Scope, instruction: Instruction) -> str:
    results, address = operands_of(instruction, 2)
    statements = [
        scope.write(result, ptx_type, f"memory[{i}]", or_wider=True)
        for i, result in enumerate(vector(results, count))
    ]
    return access(ptx_type, count, scope.address(address), instruction.line, statements)


def store(ptx_type: str, count: int, scope: Scope, instruction: Instruction) -> str:
    address, sources = operands_of(instruction, 2)
    statements = [
        f"memory[{i}] = {scope.read(source, ptx_type, or_wider=True)};"
        for i, source in enumerate(vector(sources, count))
    ]
    return access(ptx_type, count, scope.address(address), instruction.line, statements)


def atomic(ptx_type: str, formula: str, scope: Scope, instruction: Instruction) -> str:
    """Threads run one after the other, so plain C is atomic."""
    result, address, source = operands_of(instruction, 3)
    statements = [
        f"{ptx_type} old = *memory;",
        f"*memory = {formula.format(a='old', b=scope.read(source, ptx_type))};",
        scope.write(result, ptx_type, "old"),
    ]
    return access(ptx_type, 1, scope.address(address), instruction.line, statements)


def branch(scope: Scope, instruction: Instruction) -> str:
    (label,) = operands_of(instruction, 1)
    if label not in scope.labels:
        raise OperandError(f"unknown label '{label}'")
    return f"goto {c_name(label)};"


def call(scope: Scope, instruction: Instruction) -> str:
    name, arguments = operands_of(instruction, 2)
    if name not in scope.functions:
        raise OperandError(f"unknown function '{name}'")
    addresses = [scope.address(f"[{x}]") for x in elements(arguments, "()", scope.functions[name])]
    return f"{c_name(name)}({', '.join(['thread', *addresses])});"


def leave(_: Scope, instruction: Instruction) -> str:
    operands_of(instruction, 0)
    return "return;"


BITS = "b16 b32 b64"
UNSIGNED = "u16 u32 u64"
SIGNED = "s16 s32 s64"
INTEGERS = f"{UNSIGNED} {SIGNED}"
FLOATS = "f32 f64"
MAXIMUM = "{a} > {b} ? {a} : {b}"

define("mov", f"pred b16 {INTEGERS} {FLOATS}", "T T", "{a}")
define("selp", f"{BITS} {INTEGERS} {FLOATS}", "T T T pred", "{c} ? {a} : {b}")

define("add", INTEGERS, "U U U", "{a} + {b}")
define("sub", INTEGERS, "U U U", "{a} - {b}")
define("neg", SIGNED, "U U", "-{a}")
# Without 1u, C would multiply 16-bit values as int, which may overflow.
define("mul.lo", INTEGERS, "U U U", "1u * {a} * {b}")
define("mad.lo", INTEGERS, "U U U U", "1u * {a} * {b} + {c}")
define("mul.wide", "u16 u32", "W T T", "(u64){a} * {b}")
define("mul.wide", "s16 s32", "W T T", "(s64){a} * {b}")
define("mul.hi", UNSIGNED, "T T T", "(u128){a} * {b} >> {bits}")
# Division by zero does not trap, and its result is unspecified.
define("div", UNSIGNED, "T T T", "{b} ? {a} / {b} : ~0ull")
define("rem", UNSIGNED, "T T T", "{b} ? {a} % {b} : ~0ull")
define("min", INTEGERS, "T T T", "{a} < {b} ? {a} : {b}")
define("max", INTEGERS, "T T T", MAXIMUM)

define("and", f"pred {BITS}", "T T T", "{a} & {b}")
define("or", f"pred {BITS}", "T T T", "{a} | {b}")
define("xor", f"pred {BITS}", "T T T", "{a} ^ {b}")
define("not", BITS, "T T", "~{a}")
define("not", "pred", "T T", "!{a}")
define("shl", BITS, "T T u32", "{b} < {bits} ? {a} << {b} : 0")
define("shr", f"{BITS} {UNSIGNED}", "T T u32", "{b} < {bits} ? {a} >> {b} : 0")
define("shr", SIGNED, "T T u32", "{a} >> ({b} < {bits} ? {b} : {bits} - 1)")
define("shf.r.wrap", "b32", "T T T u32", "((u64){b} << 32 | {a}) >> {c} % 32")
define("bfe", "u32 u64", "T T u32 u32", "extract_field({a}, {b}, {c})")
define("bfi", "b32 b64", "T T T u32 u32", "insert_field({a}, {b}, {c}, {d})")
define("prmt", "b32", "T T T T", "permute_bytes({a}, {b}, {c})")

define("setp.eq", f"{BITS} {INTEGERS}", "pred T T", "{a} == {b}")
define("setp.ne", f"{BITS} {INTEGERS}", "pred T T", "{a} != {b}")
define("setp.lt", INTEGERS, "pred T T", "{a} < {b}")
define("setp.le", INTEGERS, "pred T T", "{a} <= {b}")
define("setp.gt", INTEGERS, "pred T T", "{a} > {b}")
define("setp.ge", INTEGERS, "pred T T", "{a} >= {b}")

# C rounds to nearest, as .rn does. The bits of a NaN may differ from a GPU's.
define("mul.rn", FLOATS, "T T T", "{a} * {b}")
define("div.rn", FLOATS, "T T T", "{a} / {b}")
define("rcp.rn", FLOATS, "T T", "1 / {a}")

OPCODES.update({"mov.b32": partial(move_bits, 32), "mov.b64": partial(move_bits, 64)})
OPCODES.update({"bra": branch, "bra.uni": branch, "call.uni": call, "ret": leave})

for source_type in f"u8 s8 {INTEGERS}".split():
    for result_type in f"u8 s8 {INTEGERS}".split():
        OPCODES[f"cvt.{result_type}.{source_type}"] = partial(convert, result_type, source_type)
    for result_type in FLOATS.split():
        OPCODES[f"cvt.rn.{result_type}.{source_type}"] = partial(convert, result_type, source_type)

for space in (".global", ".local", ".param"):
    define(f"cvta{space}", "u64", "T T", "{a}")
    define(f"cvta.to{space}", "u64", "T T", "{a}")

for space, (shape, length), element in product(
    ("", ".global", ".local", ".param"),
    (("", 1), (".v2", 2), (".v4", 4)),
    f"b8 u8 s8 {BITS} {INTEGERS} {FLOATS}".split(),
):
    OPCODES[f"ld{space}{shape}.{element}"] = partial(load, element, length)
    OPCODES[f"st{space}{shape}.{element}"] = partial(store, element, length)

for space, element in product(("", ".global"), ("u32", "u64")):
    OPCODES[f"atom{space}.add.{element}"] = partial(atomic, element, "{a} + {b}")
    OPCODES[f"atom{space}.max.{element}"] = partial(atomic, element, MAXIMUM)
