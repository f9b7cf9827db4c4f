set -euo pipefail
home="$PREFIX/opt/r-torch"
name="lantern-$PKG_VERSION+rocm$LIBTORCH_ROCM+$GFX+x86_64-Linux"

"$BUILD_PREFIX/bin/python" "$RECIPE_DIR/hipify_lantern.py" r-torch/src/lantern

# Upstream reads these: the first would ask for nvcc, the second for an ABI that this libtorch does not have.
unset CUDA PRECXX11ABI
CC=$PREFIX/rocm/bin/gfx-gcc CXX=$PREFIX/rocm/bin/gfx-g++ cmake -S r-torch/src/lantern -B build -GNinja \
    -DCMAKE_BUILD_TYPE=Release -DTORCH_PATH="$home" -DBUNDLE_DEPENDENCIES=OFF -DTorch_DIR="$RECIPE_DIR/cmake" \
    -DCMAKE_PROJECT_lantern_INCLUDE="$RECIPE_DIR/cmake/gpu_sources.cmake" \
    -DROCM_HOME="$PREFIX/rocm" -DLIBTORCH_ROCM="$LIBTORCH_ROCM" -DGFX="$GFX"
cmake --build build --parallel "$CPU_COUNT" --target lantern
cmake --install build --prefix "$PWD/$name"

# libtorch keeps ROCm's libraries under unversioned names, whatever their SONAMEs.
library="$name/lib/liblantern.so"
for needed in $(patchelf --print-needed "$library"); do
    if [[ $needed == lib@(amdhip64|hip*).so.* && ! -e $home/lib/$needed ]]; then
        patchelf --replace-needed "$needed" "${needed%%.so*}.so" "$library"
    fi
done

# The zip is laid out as upstream's: one folder, whose contents R's installer copies over libtorch's.
patchelf --set-rpath '$ORIGIN' "$library"
mkdir -p "$PREFIX"/{share/lantern,etc/conda/env_vars.d,lib/R/etc}
cmake -E tar cf "$PREFIX/share/lantern/$name.zip" --format=zip --mtime=1980-01-02 "$name"

patchelf --set-rpath '$ORIGIN:$ORIGIN/../../../lib' "$library"
cp -r "$name"/. "$home/"
echo "{\"TORCH_HOME\": \"$home\"}" > "$PREFIX/etc/conda/env_vars.d/lantern-rocm.json"
# Batch scripts and RStudio start R without activating.
echo "TORCH_HOME=\${TORCH_HOME-'$home'}" > "$PREFIX/lib/R/etc/Renviron.site"
