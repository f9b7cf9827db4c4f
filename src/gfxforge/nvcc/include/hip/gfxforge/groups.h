// <cooperative_groups.h>: HIP's, and the partition that it lacks.
#pragma once
#include <hip/hip_runtime.h>

#ifdef __HIP__
#include "lanes.h"
#include <hip/hip_cooperative_groups.h>

namespace gfxforge {

// HIP lets only its own functions make such a group, or see its lanes.
struct LaneGroup : cooperative_groups::coalesced_group {
    __device__ explicit LaneGroup(unsigned long long lanes) : coalesced_group(lanes) {}
    __device__ explicit LaneGroup(const coalesced_group &group) : coalesced_group(group) {}
    __device__ unsigned long long lanes() const { return coalesced_info.member_mask; }
};

__device__ inline unsigned long long lanes_of(const cooperative_groups::coalesced_group &group) {
    return LaneGroup(group).lanes();
}
template <unsigned Size, class Parent>
__device__ inline unsigned long long lanes_of(const cooperative_groups::thread_block_tile<Size, Parent> &) {
    return ~0ull >> (64 - Size) << (__lane_id() & ~(Size - 1));
}

} // namespace gfxforge

namespace cooperative_groups {

template <class Group, class Label> __device__ inline coalesced_group labeled_partition(const Group &group, Label label) {
    return gfxforge::LaneGroup(gfxforge::lanes_with(label) & gfxforge::lanes_of(group));
}

template <class Group, class Function, class... Arguments>
__device__ inline void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
    if (group.thread_rank() == 0)
        function(static_cast<Arguments &&>(arguments)...);
}

} // namespace cooperative_groups
#endif
