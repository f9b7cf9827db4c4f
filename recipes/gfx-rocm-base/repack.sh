# For the recipes that package Debian's builds of ROCm's libraries. They source it in a folder that has the .deb files
# and older_glibc.py.
set -euo pipefail
cc="x86_64-conda-linux-gnu-gcc -O2 -shared -fPIC -s"
debian=usr/lib/x86_64-linux-gnu
mkdir -p licenses "$PREFIX"/{lib,rocm/lib,share/gfx-emulator/libraries}

# unpack [OPTION...]: the options are bsdtar's.
unpack() {
    for deb in *.deb; do
        bsdtar -xOf "$deb" 'data.tar.*' | bsdtar -xf - "$@"
        cp "usr/share/doc/${deb%%_*}/copyright" "licenses/${deb%%_*}.txt"
    done
    if [ -d usr/include ]; then cp -r usr/include "$PREFIX/rocm/"; fi
}

# The emulator then takes a card that FILE has no code for as its own shortcoming, and not the user's.
mark() { echo "$2" > "$PREFIX/share/gfx-emulator/libraries/$1"; }

# install_library SONAME TITLE [NEEDED...]
install_library() {
    local soname=$1 title=$2 file="$PREFIX/lib/$1" needed options=()
    shift 2
    mv "$(readlink -f "$debian/$soname")" "$file"
    python older_glibc.py "$file"
    for needed in libgfx-glibc.so "$@"; do options+=(--add-needed "$needed"); done
    patchelf "${options[@]}" "$file"
    patchelf --force-rpath --set-rpath '$ORIGIN' "$file"
    ln -s "../../lib/$soname" "$PREFIX/rocm/lib/${soname%.so.*}.so"
    mark "$soname" "$title"
}
