"""Loads, stores, atomics, copies and hints, each on 16 bytes of its own in the form's space. // test: full"""

from _ptx import FAMILIES, WIDTHS, Case, Statement, braced, domain, forms, name_of, write

HEAD = """
__constant__ __align__(16) u64 constants[4] = {0x8899aabbccddeeff, 0x8071625344352617, 0xfedcba9876543210, 0x123};
__device__ __align__(128) u64 spare[16];
__device__ inline u64 policy() {
  u64 made;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(made));
  return made;
}
// NVIDIA's atomic addition in global memory takes denormals for zero; ours does not.
const ref::Domain tame32{{0, 0x80000000, 0x3f800000, 0xbf800001, 0x7f800000, 0x33800000},
  [](ref::Random &random) { return (random() & 0x83ffffff) | 0x3c000000; }};
const ref::Domain tame64{{0, 1, 0x8000000000000000, 0x3ff0000000000000, 0xbff0000000000001, 0x7ff0000000000000},
  [](ref::Random &random) { return (random() & 0x807fffffffffffff) | 0x3f80000000000000; }};
"""
FILLED = "cell[0] = in[0].bits; cell[1] = in[1].bits;"
# Each sets `cell`. Global memory is the case's own two operands.
CELLS = {
    "global": "u64 *cell = (u64 *)in;",
    "shared": f"__shared__ __align__(16) u64 cells[256]; u64 *cell = cells + 2 * threadIdx.x; {FILLED}",
    "local": f"__align__(16) u64 cell[2]; {FILLED}",
    "const": "const u64 *cell = constants + index % 2 * 2;",
}
WHOLE_CELL = "out = Outputs<u64, 2>{{cell[0], cell[1]}}"


def address(statement, space, pointer="cell"):
    if not space:
        return f"[{statement.input('u64', pointer)}]"
    value = f"__cvta_generic_to_{space.replace('const', 'constant')}({pointer})"
    return f"[{statement.input('u32' if space == 'shared' else 'u64', value)}]"


def space_of(form):
    return form.values.get("space", "").partition("::")[0]


def is_valid(form):
    """The table is more lenient than NVIDIA's assembler."""
    given = {name: value for name, value in form.given.items() if value}
    if form.row.opcode in ("ld", "ldu", "st") and WIDTHS[given["T"]] * int(form.values["v"][1]) > 128:
        return False
    if given.keys() & {"keep", "L2::cache_hint", "ahead"} and space_of(form) not in ("", "global"):
        return False
    if given.keys() & {"keep", "L2::cache_hint"} and given.get("order") == "volatile":
        return False
    if "keep" in given and given.get("order") in ("ca", "cg", "cs", "lu", "cv", "wb", "wt"):
        return False
    if "nc" in given:
        return space_of(form) == "global" and given.get("order") in (None, "ca", "cg", "cs")
    return given.get("order") != "volatile" or space_of(form) not in ("local", "const")


def access(form):
    statement, space, arguments = Statement(), space_of(form), []
    kind = form.values.get("T") or form.values["P"]
    is_atomic = form.row.opcode in ("atom", "red")
    for parameter in form.parameters:
        held = "b32" if WIDTHS.get(parameter.type) == 8 else parameter.type
        if parameter.is_result:
            arguments.append(statement.result(parameter, held))
        elif parameter.type == "address":
            arguments.append(address(statement, space))
        elif parameter.name == "policy":
            arguments += [statement.input("u64", "policy()")] if form.values["L2::cache_hint"] else []
        else:
            value = "~second" if parameter.name == "c" else "second" if is_atomic else "~(u128(first) << 3 ^ second)"
            values = [value if is_atomic else f"{value} >> {place}" for place in range(parameter.length or 1)]
            arguments.append(braced(parameter, [statement.input(held, one) for one in values]))
    body = f"[[maybe_unused]] const u64 first = in[0].bits, second = in[1].bits; {CELLS[space or 'global']} "
    body += statement.code(form, arguments)
    if form.row.opcode == "atom":
        body += " out = Outputs<u64, 2>{{o0, cell[0]}}"
    else:
        body += f" {statement.outcome() if statement.outputs else WHOLE_CELL}"
    of = {"f32": "tame32", "f64": "tame64"}.get(kind, domain(kind)) if is_atomic else "ref::i64"
    return Case(name_of(form), body, [of, of], edges=256, draws=128)


def conversion(form):
    """Reads through the address that the form gives."""
    statement, space = Statement(), space_of(form)
    if form.row.opcode == "isspacep":
        result = statement.output("pred")
        others = "__shared__ u64 near; u64 own; u64 *cell = index % 3 == 0 ? &near : index % 3 == 1 ? &own : spare;"
        return f"{others} {statement.code(form, [result, statement.input('u64', 'cell')])} out = o0"
    name, result = space.replace("const", "constant"), statement.output("u64")
    is_to = "to" in form.values
    given = statement.input("u64", "cell" if is_to else f"__cvta_generic_to_{name}(cell)")
    pointer = f"__cvta_{name}_to_generic(o0)" if is_to else "o0"
    return f"{CELLS[space]} {statement.code(form, [result, given])} out = ((u64 *){pointer})[1]"


def copy(form, variant):
    statement, names = Statement(), [parameter.name for parameter in form.parameters]
    size = 16 if form.values["level"] == "cg" else (4, 8, 16)[variant % 3]
    arguments = [address(statement, "shared"), address(statement, "global", "in"), str(size)]
    if "ignore" in names:
        arguments.append(statement.input("pred", "index % 2"))
    elif "given" in names and (variant % 4 or form.values["L2::cache_hint"]):
        arguments.append(statement.input("u32", f"index % {size + 1}"))
    if form.values["L2::cache_hint"]:
        arguments.append(statement.input("u64", "policy()"))
    statement.after.append("cp.async.commit_group; cp.async.wait_group 0;" if variant % 2 else "cp.async.wait_all;")
    return f"{CELLS['shared']} cell[0] = cell[1] = ~0ull; {statement.code(form, arguments)} {WHOLE_CELL}"


def harmless(form):
    """Between a store and a load, which it must leave as they are."""
    statement, arguments = Statement(), []
    for parameter in form.parameters:
        if parameter.is_result:
            arguments.append(statement.result(parameter))
        elif parameter.type == "address":
            arguments.append(address(statement, space_of(form), "cell" if space_of(form) == "local" else "spare"))
        else:
            arguments.append({"size": "128", "fraction": "0.5"}.get(parameter.name, "1"))
    return f"{CELLS['local']} {statement.code(form, arguments)} {WHOLE_CELL}"


def cases():
    for number, row in enumerate(FAMILIES["memory"]):
        for variant, form in enumerate(forms(row, 32 if row.opcode in ("ld", "st") else 8, is_valid)):
            if row.opcode in ("ld", "ldu", "st", "atom", "red"):
                yield access(form)
            elif "from:address" in row.parameters:
                yield Case(f"{name_of(form)} {number}", copy(form, variant), ["ref::i64"] * 2, edges=0)
            else:
                body = conversion(form) if row.opcode in ("cvta", "isspacep") else harmless(form)
                yield Case(name_of(form), body, ["ref::i64"] * 2, edges=0, draws=128)


write(cases(), HEAD)
