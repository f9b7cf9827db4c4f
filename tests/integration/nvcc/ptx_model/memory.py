"""What the kernels of `ptx_memory.py` and `ptx_barrier.py` should give, by PTX's manual."""

from .numbers import FLOATS, cut, integer, width
from .scalars import LOGIC, VIDEO, Form, joined, result

CONSTANTS = (0x8071625344352617_8899AABBCCDDEEFF, 0x123_FEDCBA9876543210)


def _updated(form, old, given):
    kind = form.types[0]
    if kind.removesuffix("x2") in FLOATS:
        return result(Form(f"add.{kind}"), [old, given])
    a, b = integer(old, kind), integer(given, kind)
    changes = {"exch": b, "cas": ~b if a == b else a, "inc": 0 if a >= b else a + 1, "dec": a - 1 if 0 < a <= b else b}
    operation = form.one_of(changes | LOGIC | VIDEO)
    return changes[operation] if operation in changes else (LOGIC | VIDEO)[operation](a, b)


def _copied(form, index, cell, printed):
    """The size and the count of bytes are not in the row's name, so any that the program uses will do."""
    sizes = (16,) if "cg" in form else (4, 8, 16)
    choices = [
        cut(cell, 8 * given) | cut(-1 << 8 * size, 128)
        for size in sizes
        for given in (size, index % (size + 1), size * (1 - index % 2))
    ]
    return printed if printed in choices else choices[0]


def access(form, index, first, second, printed):
    cell = CONSTANTS[index % 2] if "const" in form else second << 64 | first
    if form.opcode == "cp" and "global" in form:
        return _copied(form, index, cell, printed)
    if form.opcode == "isspacep":
        return ("shared", "local", "global")[index % 3] == form.modifiers[0].partition(":")[0]
    if form.opcode not in ("ld", "ldu", "st", "atom", "red"):
        return cell >> 64 if form.opcode == "cvta" else cell
    kind, count = form.types[0], int(form.one_of(("v2", "v4"), "v1")[1])
    size = width(kind)
    old = [cut(cell >> size * place, size) for place in range(count)]
    if form.opcode.startswith("ld"):
        return joined([integer(part, kind) if size == 8 else part for part in old], 32 if size == 8 else size)
    stored = [cut(~(first << 3 ^ second), 128) >> place for place in range(count)]
    new = stored if form.opcode == "st" else [_updated(form, part, cut(second, size)) for part in old]
    cell = cell >> size * count << size * count | joined(new, size)
    return old[0] | cell << 64 if form.opcode == "atom" else cell


def _in_memory(form, index, operand):
    expected = 2 if "init" in form else 3 + operand % 3
    arrivals = 0 if "init" in form else 1
    seen = expected if "pending_count" in form else 0
    if "inval" in form:
        return 1
    if "test_wait" in form or "try_wait" in form:
        arrivals += max(0, expected - 1 - index % 3)
        seen = (arrivals == expected) != ("parity" in form and index % 2)
    arrivals += "noinc" in form or (form.opcode == "mbarrier" and form.modifiers[0].startswith("arrive"))
    phase, pending = 0, expected - arrivals
    for _ in range(12):
        if not pending:
            phase, pending = 1 - phase, expected - ("arrive_drop" in form)
        seen, pending = seen << 1 | phase, pending - 1
    return seen


def barrier(form, index, operands):
    """`operands` are those of all threads."""
    if form.opcode in ("trap", "brkpt"):
        return index
    if not form.opcode.startswith("bar"):
        return _in_memory(form, index, operands[index])
    block = index // 128
    votes = [block if block < 2 else bits & 1 for bits in operands[block * 128 : block * 128 + 128]]
    answers = {"popc": sum(votes), "and": all(votes), "or": any(votes)}
    return 0 if "arrive" in form and index % 128 >= 64 else operands[index ^ 96] + answers.get(form.one_of(answers), 0)
