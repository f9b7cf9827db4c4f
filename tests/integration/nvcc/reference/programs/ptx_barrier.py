"""Barriers of the block, named ones and those in memory. // test: full"""

from _ptx import FAMILIES, Case, Statement, forms, name_of, write

HEAD = r"""
__device__ inline void arrive(u32 barrier, u64 &state) {
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(barrier) : "memory");
}
__device__ inline u32 has_passed(u32 barrier, u32 phase) {
  u32 answer;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(answer) : "r"(barrier), "r"(phase) : "memory");
  return answer;
}
"""
OWN_BARRIER = """__shared__ u64 barriers[128];
  const u32 barrier = __cvta_generic_to_shared(barriers + threadIdx.x), expected = 3 + in[0].bits % 3;
  u64 state = 0, seen = 0;
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" :: "r"(barrier), "r"(expected) : "memory");
  asm volatile("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 1;" : "=l"(state) : "r"(barrier) : "memory");"""
# Arrives 12 times, and notes the phase after each.
PHASES = """for (int step = 0; step < 12; ++step) { seen = seen << 1 | has_passed(barrier, 0); arrive(barrier, state); }
  out = seen"""


def in_memory(form):
    """Each thread has a barrier of its own, at which it has arrived once."""
    statement, arguments = Statement(), []
    for parameter in form.parameters:
        if parameter.is_result:
            arguments.append(statement.result(parameter))
        elif parameter.type == "address":
            is_shared = form.values["space"]
            place = statement.input("u32", "barrier") if is_shared else statement.input("u64", "barriers + threadIdx.x")
            arguments.append(f"[{place}]")
        else:
            values = {"state": "state", "phase": "index % 2", "limit": "10", "count": "1"}
            arguments.append(statement.input(parameter.type, "2" if "init" in form.values else values[parameter.name]))
    code = statement.code(form, arguments)
    if "inval" in form.values:
        return f"{OWN_BARRIER} seen = has_passed(barrier, 1); {code} out = seen"
    if "init" in form.values:
        code = f'asm volatile("mbarrier.inval.shared.b64 [%0];" :: "r"(barrier) : "memory"); {code}'
    if statement.kinds == ["pred"]:
        code = f"u64 later; for (u32 step = index % 3; step < expected - 1; ++step) arrive(barrier, later); {code}"
    if statement.kinds in (["pred"], ["u32"]):
        code += " seen = o0;"
    if form.row.opcode == "cp":
        code += ' asm volatile("cp.async.wait_all; nanosleep.u32 100000;" ::: "memory");'
    return f"{OWN_BARRIER} {code} {PHASES}"


def of_threads(form):
    """Each thread reads what one of another wavefront wrote."""
    statement = Statement()
    start = "__shared__ u64 cells[128]; cells[threadIdx.x] = in[0].bits;"
    read = "cells[threadIdx.x ^ 96]"
    if "red" in form.values:
        result = statement.result(form.parameters[0])
        holds = statement.input("pred", "blockIdx.x < 2 ? blockIdx.x : in[0].bits & 1")
        return f"{start} {statement.code(form, [result, '0', holds])} out = {read} + o0"
    if "arrive" in form.values:
        waits = f'asm volatile("bar.sync 3, 128;" ::: "memory"); out = {read};'
        return f"{start} if (threadIdx.x >= 64) {{ {statement.code(form, ['3', '128'])} out = 0; }} else {{ {waits} }}"
    return f"{start} {statement.code(form, ['5', '128'] if form.parameters[1:] else ['0'])} out = {read}"


def cases():
    for row in FAMILIES["barrier"]:
        for form in forms(row, 2):
            if row.opcode in ("trap", "brkpt"):
                body = f'if (count == 1) asm volatile("{row.opcode};"); out = index'
            else:
                body = of_threads(form) if row.opcode.startswith("bar") else in_memory(form)
            yield Case(name_of(form) + " counted" * (row.parameters == "id:u32 count:u32"), body, ["ref::i64"], 0, 384)


write(cases(), HEAD)
