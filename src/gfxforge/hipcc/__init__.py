"""The compiler driver that the toolkit package ships.

It runs from `$ROCM_HOME/libexec`, without the rest of gfxforge: standard library and relative imports only.
"""
