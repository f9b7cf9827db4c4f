// Short kernels, whose address arithmetic the emulator folds into their
// accesses.
#include "harness.h"

constexpr int count = 256, middle = 1024;

// Compares `function(pointer to the middle of a table, index)` on both sides.
// The pointer is `back` elements early.
template <class T, i64 back = 0, class F>
void check(const char *name, F function) {
  Shared<T> table(2 * middle);
  Shared<u64> results(count);
  for (int index = 0; index < 2 * middle; ++index)
    table[index] = T(random_bits());
  T *from = reinterpret_cast<T *>(u64(table.data + middle) - back * sizeof(T));
  run<<<2, count / 2>>>([=, out = results.data] __device__(int i) {
    out[i] = function(from, i);
  });
  expect(name, count,
         [&](int i) { return results[i] == u64(function(from, i)); });
}
#define CHECK(T, ...)                                                          \
  check<T>(#__VA_ARGS__,                                                       \
           [] __host__ __device__(const T *in, int i) { return __VA_ARGS__; })

// An opaque index, so that its sign must be extended.
__host__ __device__ int opaque(int index) {
#ifdef __HIP_DEVICE_COMPILE__
  asm("" : "+v"(index));
#endif
  return index;
}

int main() {
  CHECK(u32, in[opaque(i)]);
  CHECK(u32, in[opaque(i - 100)]);
  CHECK(u64, in[opaque(i - 300)] + in[opaque(-i)]);
  CHECK(u8, in[opaque(i - 7)]);
  CHECK(u32, in[2 * i64(opaque(i - 9))]);
  CHECK(u64, u32(in[opaque(i)] >> 32));
  CHECK(u32, in[i32(in[opaque(i)]) >> 22]);
  CHECK(u32, in[opaque(i)] + u64(in + opaque(i - 5)));
  CHECK(u32, in[opaque(opaque(i) * opaque(3) + opaque(-i))]);
  CHECK(u32, in[opaque(i)] + u64(u32(opaque(-i))) * u32(opaque(77777)) +
                 in[opaque(i + 1)]);
  CHECK(u32, in[u32(opaque(i))] ^ in[u32(opaque(3 * i))] * 3);
  CHECK(u64, in[u32(opaque(i))] + (u64(u32(opaque(-i))) << 3));
  // Indices on both sides of 2^31, which are not negative.
  check<u32, 1l << 31>("unsigned", [] __host__ __device__(const u32 *in,
                                                          int i) {
    return in[u32(opaque(i + 0x7fffff9c))] - in[u32(opaque(-i + 0x7fffff9c))];
  });
}
