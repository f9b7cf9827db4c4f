# A second activation must not take our own values for the user's.
eval "${_GFXFORGE_RESTORE:-}"
eval "$("$CONDA_PREFIX/bin/python" -IS "$CONDA_PREFIX"/lib/python3.??/site-packages/gfxforge_activation.py)"
