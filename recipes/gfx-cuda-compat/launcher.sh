#!/bin/sh
# Runs the part of the compatibility layer that this file is named after, as the toolkit's launcher does.
self=$(readlink -f "$0")
prefix=${self%/cuda/*}
bytecode=${GFXFORGE_CACHE:-${XDG_CACHE_HOME:-${HOME:-/dev/null}/.cache}/gfxforge}/ccache/bytecode/@SOURCES@
exec "$prefix/bin/python" -IS -X utf8 -X "pycache_prefix=$bytecode" -c \
    'import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("libexec.nvcc", run_name="__main__")' \
    "$prefix/rocm" "${self##*/}" "$@"
