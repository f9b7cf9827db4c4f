# Activates a packed prefix, wherever it lies: `source PREFIX/bin/gfx-activate`.
# Only bash and zsh tell a sourced file its own path. In another shell, set CONDA_PREFIX first.
case ${BASH_SOURCE:-${ZSH_VERSION:+$0}} in
    *gfx-activate) CONDA_PREFIX=$(cd -- "$(dirname -- "${BASH_SOURCE:-$0}")/.." && pwd -P) ;;
esac
if [ -w "$CONDA_PREFIX/conda-meta" ] && ! grep -qF "\"prefix\": \"$CONDA_PREFIX\", \"files\": []" "$CONDA_PREFIX/conda-meta/gfxforge-relocation"; then
    "$CONDA_PREFIX/bin/gfx-relocate" || return
fi
export CONDA_PREFIX PATH="$CONDA_PREFIX/bin:$PATH"
if [ -d "$CONDA_PREFIX/etc/conda/activate.d" ]; then
    for gfx_script in "$CONDA_PREFIX"/etc/conda/activate.d/*; do
        case $gfx_script in *.sh) . "$gfx_script" ;; esac
    done
    unset gfx_script
fi
