// What the headers of libcu++ share. Most of cuda::std is the standard library, whose constexpr functions clang lets a
// kernel call. A name that is declared in cuda::std itself hides the standard one.
#pragma once
#include "numbers.h"
#include <cstddef>
#include <cstdint>
#include <utility>

namespace cuda {
namespace std {
using namespace ::std;
}

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread = 10 };

} // namespace cuda
