// The limits of the one emulated device.
#pragma once

#include <atomic>
#include <cstdint>

namespace gfxhip {

inline constexpr int wavefront_size = 64, max_workgroup_size = 1024;
inline constexpr int simds_per_compute_unit = 4, waves_per_simd = 8, vgprs_per_simd_lane = 512;

// hipLimitStackSize
extern std::atomic<uint32_t> stack_bytes;

} // namespace gfxhip
