"""Cases for the PTX instructions that compute a value from registers."""

from _ptx import FAMILIES, WIDTHS, Case, Statement, braced, domain, forms, name_of, write

HEAD = """
// PTX leaves the bits of a NaN open, and in double precision NVIDIA's cards have no one rule for them.
__device__ inline u64 one_nan(u64 bits) { return bits << 1 > 0xffe0000000000000 ? ~0ull : bits; }
const ref::Domain angle{{0, 0x80000000, 1, 0x3f800000, 0x40490fdb, 0xbfc90fdb, 0x7f800000, 0x7fc00000},
  [](ref::Random &random) { ref::Bits bits = random();
    return (bits & 0x80000000) | (0x3e000000 + (bits >> 32) % 0x2490fdb); }};
"""
# PTX's stated errors, and one unit more for the card's own instruction.
ERRORS = {
    "div": "3ulp",
    "rcp": "2ulp",
    "sqrt": "2ulp",
    "rsqrt": "3ulp",
    "sin": "0ulp,1e-6abs",
    "cos": "0ulp,1e-6abs",
    "lg2": "3ulp,2.4e-7abs",
    "ex2": "3ulp",
    "tanh": "8192ulp",
}
TABLES = (0xEA, 0x96, 0xE8, 0x1B, 0x6A, 0x80)
# What shuffles and votes are given, so that lanes agree in some warps and not in others.
IN_A_WARP = {
    "mask": "0xffffffff",
    "pred": "index / 32 % 3 == 2 ? {} : index / 32 % 3",
    "match": "index / 32 % 2 ? 5 : {} & 0x100000003",
}


def tolerance(form):
    kind = form.values["T"].removesuffix("x2")
    # The forms of double precision compute the high word only.
    return f" ~{kind}," + {"f32": ERRORS[form.row.opcode], "f64": f"{2**33}ulp"}.get(kind, "1ulp")


def held_as(parameter):
    """A byte is in a wider register, where it may be."""
    return "b32" if parameter.may_be_wider and WIDTHS[parameter.type] == 8 else parameter.type


def case(form, family, table=None):
    statement, opcode, domains = Statement(), form.row.opcode, []
    results = [parameter for parameter in form.parameters if parameter.is_result]
    arguments = [statement.result(one, held_as(one), alone=form.values.get("A") in ("f16", "bf16")) for one in results]
    if form.values.get("cc"):
        statement.after.append(f"addc.u32 {statement.output('u32')}, 0, 0;")

    def value(kind, name):
        if name == "mask":
            return IN_A_WARP[name]
        domains.append("angle" if opcode in ("sin", "cos") else domain(kind))
        bits = f"in[{len(domains) - 1}].bits"
        if family == "warp":
            return IN_A_WARP.get(kind, IN_A_WARP.get(opcode, "{}")).format(bits)
        if WIDTHS[kind] == 128:
            return f"u128({bits}) << 64 | ~{bits}"
        return f"{bits} % 32" if (opcode, name) == ("fns", "start") else bits

    for parameter in form.parameters[len(results) :]:
        if parameter.name == "table":
            arguments.append(hex(table))
            continue
        kind = held_as(parameter)
        elements = [statement.input(kind, value(kind, parameter.name)) for _ in range(parameter.length or 1)]
        arguments.append(braced(parameter, elements))
    if opcode in ("addc", "subc", "madc"):
        statement.before.append(f".reg .u32 c; add.cc.u32 c, {statement.input('u32', value('pred', ''))}, -1;")
    name = name_of(form) + (f" {table:#x}" if table else "")
    if opcode == "mov":
        name += " " + form.row.parameters.replace(":", "=")
    body = statement.code(form, arguments)
    is_exact_copy = opcode in ("mov", "selp", "slct", "copysign")
    body += " o0 = one_nan(o0);" * (statement.kinds[:1] == ["f64"] and not is_exact_copy)
    body += f" {statement.outcome() if results else 'out = index'}"
    if family == "approximate":
        return Case(name + tolerance(form), body, domains, edges=64, draws=40)
    # Whole warps.
    return Case(name, body, domains or ["flag"], edges=0) if family == "warp" else Case(name, body, domains)


def write_family(family, most):
    cases = (
        case(form, family, table)
        for row in FAMILIES[family]
        for form in forms(row, most, is_valid)
        for table in (TABLES if row.opcode == "lop3" else [None])
    )
    write(cases, HEAD)


def is_valid(form):
    """The table is more lenient than NVIDIA's assembler."""
    to, source = form.values.get("D", ""), form.values.get("A", "")
    if (
        form.row.opcode == "cvt"
        and form.values.get("sat")
        and {to[0], source[0]} <= set("us")
        and "pack" not in form.values
    ):
        is_wider = WIDTHS[to] > WIDTHS[source] and (to[0], source[0]) != ("u", "s")
        return not is_wider and to != source
    return True
