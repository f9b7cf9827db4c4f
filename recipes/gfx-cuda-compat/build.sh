set -euo pipefail
cuda="$PREFIX/cuda" site="$PREFIX/lib/python$PYTHON_VERSION/site-packages"
mkdir -p "$cuda"/{bin,compilers,include,lib64,libexec,nvvm/libdevice} "$PREFIX/rocm/libexec" "$site"
cp -r nvcc "$PREFIX/rocm/libexec/"
# Packaged files all have one date, by which Python could not tell stale bytecode.
sources=$(cd "$PREFIX/rocm/libexec" && find . -name '*.py' | LC_ALL=C sort | xargs cat | sha256sum | cut -c1-16)
sed "s/@SOURCES@/$sources/" "$RECIPE_DIR/launcher.sh" > launcher
for name in bin/{nvcc,bin2c,gfx-with-cuda} compilers/{gcc,g++,cc,c++} libexec/gfx-{translate-pass,install-layer}; do
    install launcher "$cuda/$name"
done
"$cuda/libexec/gfx-install-layer"
rm "$cuda/libexec/gfx-install-layer"

mv "$PREFIX/rocm/libexec/nvcc/gfxforge_cuda.py" "$site/"
echo "import gfxforge_cuda" > "$site/gfxforge_cuda.pth"

# Build systems look for these by name. The linker puts HIP's in their place.
for name in cuda cudart cublas cublasLt cufft curand cusolver cusparse nvrtc nvToolsExt; do
    echo 'INPUT()' > "$cuda/lib64/lib$name.so"
done
for name in cudart_static cudadevrt culibos; do
    echo '!<arch>' > "$cuda/lib64/lib$name.a"
done
touch "$cuda/nvvm/libdevice/.keep"
