"""What a project can do because the vector types are plain structs, and the constants that only the device has."""

from _numbers import Program, counting

program = Program("""// test: -O0
#include <math_constants.h>
struct float3;
// A project's own operators and overloads, which HIP's would clash with, or beat.
#define SCALED(V) __device__ void operator*=(V &v, float s) { v.y *= s; }
SCALED(float2)
__device__ float2 operator*(float2 p, float2 q) { return {p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x}; }
__device__ uint3 operator+(uint3 p, uint3 q) { return make_uint3(p.x + q.x, p.y + q.y, p.z + q.z); }
__device__ bool operator==(const int2 &p, const int2 &q) { return p.x == q.x; }
template <class V> __device__ auto operator-(V v) -> decltype(V{v.x, v.y, v.z}) { return {v.z, v.y, v.x}; }
__device__ float atomicMax(float *p, float v) { return *p = v + 1; }
__device__ long atomicCAS(double *p, double, double) { return 7; }
""")
row = program.row
SMALL = ("signed char", "i8")
for expression in (
    *("make_float2(a, 2) * make_float2(3, b)", "(p *= 2, p)", "make_int2(a, 1) == make_int2(b, 2)"),
    *("-make_int3(a, b, 3)", "atomicMax(&p.x, b)", "atomicCAS((double *)&out, a, b)", "float4{float(a)}"),
    *("threadIdx + blockIdx + blockDim + gridDim", "dim3(threadIdx).x + dim3(make_uint3(a, 2, 3)).z", "elided[1]"),
):
    row(expression, SMALL, SMALL, before="float2 p = {.x = 1, .y = float(a)}; int2 elided[2] = {1, 2, a, b};")
for name in ("INF_F", "NAN_F", "MIN_DENORM_F", "MAX_NORMAL_F", "NEG_ZERO_F", "INF", "NAN", "NEG_ZERO", "MIN_DENORM"):
    row(f"CUDART_{name}", counting(0, 0), draws=0)
program.print()
