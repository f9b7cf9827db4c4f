"""Each atomic function, for each of its types and scopes, in global and shared memory; and the cache hints."""

from itertools import product

from _numbers import DOUBLE, FLOAT, INT, LL, UINT, ULL, Program, between

program = Program("// test: full")
row = program.row

TYPES = {
    # NVIDIA's cards flush denormal floats here in global memory, and not in shared memory.
    "Add": (INT, UINT, ULL, between("float", -9, 9), DOUBLE),
    **{"Sub": (INT, UINT), "Exch": (INT, UINT, ULL, FLOAT), "Inc": (UINT,), "Dec": (UINT,), "CAS": (INT, UINT, ULL)},
    **dict.fromkeys(("Min", "Max", "And", "Or", "Xor"), (INT, UINT, LL, ULL)),
}
for (name, types), scope in product(TYPES.items(), ("", "_block", "_system")):
    for x in (*types, ("unsigned short", "i16")) if name + scope == "CAS" else types:
        call = f"auto old = atomic{name}{scope}(p, {'b, ~b' if name == 'CAS' else 'b'});"
        shared = f"__shared__ {x[0]} s[128]; auto *p = s + threadIdx.x;"
        for place in (f"auto *p = ({x[0]} *)&out;", shared)[: 1 if scope else 2]:
            row("both(old, *p)", x, x, before=f"{place} *p = a; {call}", draws=32)

for type_name in ("char", "unsigned short", "float", "double", "uchar4", "int2", "__half", "__nv_bfloat162"):
    loads = ", ".join(f"__ld{hint}(p)" for hint in ("g", "ca", "cg", "cs", "lu", "cv"))
    before = f"auto *p = (const {type_name} *)in; {type_name} v[] = {{{loads}}};"
    row("v[b % 6]", (type_name, "i64"), UINT, before=before, edges=0, draws=32)
    stores = " ".join(f"if (b % 4 == {n}) __st{hint}(p, a);" for n, hint in enumerate(("wb", "cg", "cs", "wt")))
    row("__ldcv(p)", (type_name, "i64"), UINT, before=f"auto *p = ({type_name} *)&out; {stores}", edges=0, draws=32)
program.print()
