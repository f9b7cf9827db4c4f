// hipCUB, with namespace cub as its real home, so that projects can add to it and specialise its templates.
//
// What we replace is renamed on the way. So it is out of a project's reach, and hipCUB's own code still has it.
#pragma once

#define hipcub cub
#include <hipcub/config.hpp>

#pragma push_macro("HIPCUB_DEVICE_WARP_THREADS")
#undef HIPCUB_DEVICE_WARP_THREADS
#define HIPCUB_DEVICE_WARP_THREADS 32u
#include <hipcub/block/block_raking_layout.hpp>
#pragma pop_macro("HIPCUB_DEVICE_WARP_THREADS")

#define BAR HipBAR
#define BlockExchange HipBlockExchange
#define BlockLoad HipBlockLoad
#define BlockRadixRankMatch HipBlockRadixRankMatch
#define BlockScan HipBlockScan
#define BlockStore HipBlockStore
#define CTA_SYNC HipCTA_SYNC
#define LaneId HipLaneId
#define LaneMaskGe HipLaneMaskGe
#define LaneMaskGt HipLaneMaskGt
#define LaneMaskLe HipLaneMaskLe
#define LaneMaskLt HipLaneMaskLt
#define LoadDirectWarpStriped HipLoadDirectWarpStriped
#define ShuffleDown HipShuffleDown
#define ShuffleIndex HipShuffleIndex
#define ShuffleUp HipShuffleUp
#define StoreDirectWarpStriped HipStoreDirectWarpStriped
#define WARP_ALL HipWARP_ALL
#define WARP_ANY HipWARP_ANY
#define WARP_BALLOT HipWARP_BALLOT
#define WARP_SYNC HipWARP_SYNC
#define WarpExchange HipWarpExchange
#define WarpId HipWarpId
#define WarpLoad HipWarpLoad
#define WarpMask HipWarpMask
#define WarpMergeSort HipWarpMergeSort
#define WarpReduce HipWarpReduce
#define WarpScan HipWarpScan
#define WarpStore HipWarpStore

#include <hipcub/backend/rocprim/hipcub.hpp>

#undef BAR
#undef BlockExchange
#undef BlockLoad
#undef BlockRadixRankMatch
#undef BlockScan
#undef BlockStore
#undef CTA_SYNC
#undef LaneId
#undef LaneMaskGe
#undef LaneMaskGt
#undef LaneMaskLe
#undef LaneMaskLt
#undef LoadDirectWarpStriped
#undef ShuffleDown
#undef ShuffleIndex
#undef ShuffleUp
#undef StoreDirectWarpStriped
#undef WARP_ALL
#undef WARP_ANY
#undef WARP_BALLOT
#undef WARP_SYNC
#undef WarpExchange
#undef WarpId
#undef WarpLoad
#undef WarpMask
#undef WarpMergeSort
#undef WarpReduce
#undef WarpScan
#undef WarpStore
#undef hipcub

namespace hipcub = cub;
