eval "${_GFXFORGE_RESTORE:-}"
