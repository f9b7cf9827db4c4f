# Activates this prefix in sh, bash or zsh: `source PREFIX/bin/gfx-activate`.
# Only bash and zsh tell a sourced file its own path. For a pack in another shell, set CONDA_PREFIX first.
gfx_prefix='@PREFIX@'
if [ -z "$gfx_prefix" ]; then
    case ${BASH_SOURCE:-${ZSH_VERSION:+$0}} in
        *gfx-activate) gfx_prefix=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE:-$0}")/.." && pwd -P) ;;
        *) gfx_prefix=$CONDA_PREFIX ;;
    esac
    if [ -w "$gfx_prefix/conda-meta" ] && ! grep -qF "\"prefix\": \"$gfx_prefix\", \"files\": []" "$gfx_prefix/conda-meta/gfxforge-relocation"; then
        "$gfx_prefix/bin/gfx-relocate" || return
    fi
fi
case $PATH in "$gfx_prefix/bin:"*) ;; *) PATH="$gfx_prefix/bin:$PATH" ;; esac
# A torch in ~/.local would come before the locked one, and uv would install into the virtual environment.
export PATH CONDA_PREFIX="$gfx_prefix" PYTHONNOUSERSITE="${PYTHONNOUSERSITE-1}"
unset gfx_prefix PYTHONHOME VIRTUAL_ENV
if [ -d "$CONDA_PREFIX/etc/conda/activate.d" ]; then
    gfx_options=$-
    set +u # packages' scripts read variables that are not set
    for gfx_script in "$CONDA_PREFIX"/etc/conda/activate.d/*; do
        case $gfx_script in *.sh) . "$gfx_script" ;; esac
    done
    case $gfx_options in *u*) set -u ;; esac
    unset gfx_script gfx_options
fi
