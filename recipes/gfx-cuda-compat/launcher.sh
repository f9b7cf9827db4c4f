#!/bin/sh
# Runs the part of the compatibility layer that this file is named after.
self=$(readlink -f "$0")
prefix=${self%/cuda/*}
exec "$prefix/bin/python" -ISB -X utf8 -c \
    'import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("libexec.nvcc", run_name="__main__")' \
    "$prefix/rocm" "${self##*/}" "$@"
