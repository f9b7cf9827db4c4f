void launchAdd(const float *input, float addend, float *output, int count);

void addOnGpu(const float *input, float addend, float *output, int count) { launchAdd(input, addend, output, count); }
