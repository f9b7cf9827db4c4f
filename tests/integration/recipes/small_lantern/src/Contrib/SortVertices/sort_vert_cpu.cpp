#include <stdexcept>

void addOnGpu(const float *, float, float *, int) { throw std::runtime_error("this lantern has no GPU code"); }
