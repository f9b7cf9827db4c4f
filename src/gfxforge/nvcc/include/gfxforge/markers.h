// <nvToolsExt.h>. Its markers are for NVIDIA's profilers, and do nothing without one, as here.
#pragma once

typedef unsigned long long nvtxRangeId_t;

static inline void nvtxMarkA(const char *text) {}
static inline int nvtxRangePushA(const char *text) { return 0; }
static inline int nvtxRangePop(void) { return 0; }
static inline nvtxRangeId_t nvtxRangeStartA(const char *text) { return 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t range) {}

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
