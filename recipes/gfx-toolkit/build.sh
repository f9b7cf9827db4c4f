set -euo pipefail
rocm="$PREFIX/rocm" configs="$PREFIX/rocm/lib/cmake"
mkdir -p "$PREFIX/bin" "$rocm"/{bin,compilers,libexec} "$configs"
cp -r hipcc "$rocm/libexec/"
# Packaged files all have one date, by which Python could not tell stale bytecode.
sources=$(cd "$rocm/libexec" && find . -name '*.py' | LC_ALL=C sort | xargs cat | sha256sum | cut -c1-16)
sed "s/@SOURCES@/$sources/" "$RECIPE_DIR/launcher.sh" > launcher
for name in bin/{hipcc,amdclang++,hipconfig,rocm_agent_enumerator} bin/gfx-{gcc,g++,compile-pass,build-extension} \
    compilers/{gcc,g++,cc,c++}; do
    install launcher "$rocm/$name"
done
ln -s ../rocm/bin/hipcc ../rocm/bin/gfx-build-extension "$PREFIX/bin/"

cp -r hipcc/cmake/{hip,hip-lang} "$configs/"
for name in hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse rocblas rocprim rocthrust; do
    mkdir -p "$configs/$name"
    echo 'include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")' > "$configs/$name/$name-config.cmake"
done
