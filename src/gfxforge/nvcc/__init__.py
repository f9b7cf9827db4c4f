"""The CUDA compatibility layer: compilers that translate CUDA's spelling as they read it, and then run `hipcc`'s.

It runs from `$ROCM_HOME/libexec`, beside that driver and without the rest of gfxforge: standard library and relative
imports only.
"""

# `gfxforge check` knows a message that holds this for a lack of ours, and no fault of the project's.
UNSUPPORTED = "gfxforge compiler: unsupported:"
