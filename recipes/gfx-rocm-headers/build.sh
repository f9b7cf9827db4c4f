set -euo pipefail
rocm="$PREFIX/rocm"
mkdir -p licenses "$rocm"/{.info,lib,share}

for deb in *.deb; do
    bsdtar -xOf "$deb" 'data.tar.*' | bsdtar -xf -
    cp "usr/share/doc/${deb%%_*}/copyright" "licenses/${deb%%_*}.txt"
done
cp -r usr/include "$rocm/"
echo "$PKG_VERSION" > "$rocm/.info/version"

# Debian's runtime needs a newer glibc than we promise, so only its interface is kept: a version script, and a
# library of empty functions for the linker. No run path leads to that library.
x86_64-conda-linux-gnu-nm -D --defined-only usr/lib/x86_64-linux-gnu/libamdhip64.so.7 |
    awk '$2 == "T" && split($3, part, "@@") == 2 { print part[2], part[1] }' | LC_ALL=C sort > symbols
awk '$1 != node { print (node ? "};\n" : "") $1 " {\nglobal:"; node = $1 } { print "  " $2 ";" }
     END { print "local:\n  *;\n};" }' symbols > "$rocm/share/libamdhip64.map"
awk '{ print "void " $2 "(void) { __builtin_trap(); }" }' symbols > stub.c
x86_64-conda-linux-gnu-gcc -c -fPIC stub.c
x86_64-conda-linux-gnu-ld -shared -s stub.o -soname libamdhip64.so.7 \
    --version-script "$rocm/share/libamdhip64.map" -o "$rocm/lib/libamdhip64.so"
