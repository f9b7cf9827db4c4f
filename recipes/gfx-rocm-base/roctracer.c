// CuPy links to these two, for cupyx.profiler. The emulator has no tracer for them to start.
void roctracer_start(void) {}
void roctracer_stop(void) {}
