// HIP's groups would clash with ours, in one namespace.
#pragma once
#include "../cooperative_groups.h"
