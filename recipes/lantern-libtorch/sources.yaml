version: 1
sources:
  - upstream: libtorch
    url: ${{ libtorch_url }}
    holds:
      build-version: ${{ libtorch }}+rocm${{ libtorch_rocm }}
