#!/bin/sh
# Runs the part of the compiler driver that this file is named after.
self=$(readlink -f "$0")
rocm=${self%/*/*}
# conda's Python comes with little bytecode, and none may be written into a prefix that is being packaged.
bytecode=${GFXFORGE_CACHE:-${XDG_CACHE_HOME:-${HOME:-/dev/null}/.cache}/gfxforge}/ccache/bytecode/@SOURCES@
exec "${rocm%/*}/bin/python" -IS -X utf8 -X "pycache_prefix=$bytecode" -c \
    'import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module("hipcc", run_name="__main__")' \
    "$rocm/libexec" "${self##*/}" "$@"
