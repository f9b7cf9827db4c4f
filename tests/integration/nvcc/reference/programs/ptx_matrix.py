"""mma and the moves of matrices. A block has three warps: on 64 lanes two are in step, and one is alone."""

from _ptx import FAMILIES, HEAD, Statement, braced, forms, name_of

PRELUDE = """
#include <cmath>
enum Data { small, rounding, extreme };
// A float of `e` and `m` bits. Small ones have sums that are exact. Of the extreme ones, A's are denormal, B's are
// large, and the first warp has infinities and NaN, which must not reach the second.
template <int e, int m> u64 real(ref::Random &random, Data data, char matrix, int thread) {
  const u64 bits = random(), bias = (1ull << (e - 1)) - 1, sign = (bits >> 60 & 1) << (e + m);
  if (data == rounding) return sign | (bias - 1 - (bits >> 61) % 3) << m | (bits & ((1ull << m) - 1));
  if (data == extreme && matrix == 'c') return 0;
  if (data == extreme && thread == 5 && e != 4 && e != 11) return sign | (2 * bias + 1) << m | (bits & 1) << (m - 1);
  if (data == extreme) return sign | (matrix == 'a' ? (bits % 4) << (m - 2) : (bias + bias / 2) << m);
  return bits % 5 ? sign | (bias + (bits >> 8 & 1)) << m | (bits >> 9 & 1) << (m - 1) : 0;
}
template <int e, int m> u64 reals(ref::Random &random, Data data, char matrix, int thread) {
  u64 word = 0;
  for (int shift = 0; shift < 32; shift += 1 + e + m) word |= real<e, m>(random, data, matrix, thread) << shift;
  return word;
}
u64 integers(ref::Random &random, Data data, char matrix, int) {
  const u64 bits = random();
  return matrix != 'c' ? bits >> 32 : data == extreme ? 0x7ffffe00 + bits % 1024 : bits % 999;
}
// Two different columns of each four, in order.
__device__ inline u32 places(u32 thread) {
  ref::Random random{thread};
  u32 all = 0;
  for (int four = 0; four < 8; ++four) all = all << 4 | (0x489cde >> random() % 6 * 4 & 15);
  return all;
}
typedef u64 Maker(ref::Random &, Data, char, int);
// A thread has room for eight registers of each of A, B, C and D.
void run(const char *name, void (*kernel)(const u64 *, u64 *), Data data, Maker *a, Maker *b, Maker *c,
         int count, int bytes) {
  ref::Random random{7};
  std::vector<u64> operands;
  for (int index = 0; index < 96 * 24; ++index)
    operands.push_back((index % 24 < 8 ? a : index % 24 < 16 ? b : c)(random, data, "abc"[index % 24 / 8], index / 24));
  ref::Array<u64> inputs(operands), results(96 * 8);
  kernel<<<1, 96>>>(inputs.data, results.data);
  const std::vector<u64> found = results.read();
  for (int thread = 0; thread < 96; thread += data == rounding ? 5 : 1) {
    printf("%s:", name);
    for (int index = 0; index < 24; ++index) printf(" %llx", operands[thread * 24 + index]);
    printf(" -> ");
    for (int index = 0; index < count; ++index) printf("%s", ref::hex(&found[thread * 8 + index], bytes).c_str());
    puts("");
  }
}
"""
FLOATS = {
    "f16": "5, 10",
    "bf16": "8, 7",
    "tf32": "8, 23",
    "f32": "8, 23",
    "f64": "11, 52",
    "e4m3": "4, 3",
    "e5m2": "5, 2",
}
# Products are below 1. NVIDIA's cards cut each to 25 bits below the largest, and we round each sum.
ERRORS = {"f32": " ~f32,0ulp,2e-6abs", "f16": " ~f16,1ulp,2e-6abs", "f64": ""}
# The rows of the matrices lie in any order.
TILES = """__shared__ __align__(16) u32 tiles[96 * 4];
  for (int word = 0; word < 4; ++word) tiles[threadIdx.x * 4 + word] = in[word];
  __syncthreads();
  u32 *row = tiles + (threadIdx.x * 37 + 11) % 96 * 4;"""


def maker(kind):
    return f"reals<{FLOATS[kind]}>" if kind in FLOATS else "integers"


def kernel(form):
    statement, arguments = Statement(), []
    for parameter in form.parameters:
        if parameter.is_result:
            arguments.append(statement.result(parameter))
        elif parameter.type == "address":
            place = ("u32", "__cvta_generic_to_shared(row)") if form.values["space"] else ("u64", "row")
            arguments.append(f"[{statement.input(*place)}]")
        elif parameter.name == "places":
            arguments.append(statement.input("u32", "places(threadIdx.x)"))
        elif parameter.name == "selector":
            arguments.append(str(int(form.values["kind"] == "sp") * (1 if "m16n8k32" in form.values else 3)))
        else:
            values = [f"in[{'abc'.index(parameter.name) * 8 + place}]" for place in range(parameter.length or 1)]
            arguments.append(braced(parameter, [statement.input(parameter.type, value) for value in values]))
    body = f"{TILES if 'space' in form.values else ''} {statement.code(form, arguments)}"
    if not statement.outputs:
        return (
            f"{body} __syncthreads(); for (int word = 0; word < 4; ++word) out[word] = tiles[threadIdx.x * 4 + word];"
        )
    return body + "".join(f" out[{place}] = o{place};" for place in range(len(statement.outputs)))


def runs(form):
    if form.row.opcode != "mma":
        yield "", "small", "integers, integers, integers, 4, 4"
        return
    sums = form.values["C"]
    makers = ", ".join(maker(form.values[name]) for name in "ABC")
    rest = f"{makers}, {form.parameters[0].length}, {8 if sums == 'f64' else 4}"
    yield " small", "small", rest
    # The zeros that fill out a sparse matrix would make NaN of an infinity in B.
    if "kind" not in form.values:
        yield " extreme", "extreme", rest
    if sums in ERRORS:
        yield ERRORS[sums], "rounding", rest


print(HEAD + PRELUDE)
chosen = [form for row in FAMILIES["matrix"] for form in forms(row, 4 if "LA=" in row.pattern else 2)]
for number, form in enumerate(chosen):
    print(f"__global__ void k{number}(const u64 *in, u64 *out) {{\n  in += threadIdx.x * 24, out += threadIdx.x * 8;")
    print(f"  {kernel(form)}\n}}")
print("int main() {")
for number, form in enumerate(chosen):
    for suffix, data, rest in runs(form):
        print(f'  run("{name_of(form)}{suffix}", k{number}, {data}, {rest});')
print("}")
