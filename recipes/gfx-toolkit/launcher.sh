#!/bin/sh
# Runs the part of the compiler driver that this file is named after.
self=$(readlink -f "$0")
rocm=${self%/bin/*}
exec "${rocm%/*}/bin/python" -ISB -c \
    'import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("hipcc", run_name="__main__")' \
    "$rocm/libexec" "${self##*/}" "$@"
