version: 1
summary: The Infinity embedding server, with ROCm PyTorch and ONNX Runtime's MIGraphX provider
# The stacks for which AMD has ONNX Runtime.
stacks: [rocm72, rocm100]
conda:
  - gfx-infinity
  - gfx-runtime
  - onnxruntime-migraphx
  - numpy <2  # Infinity's own bound
  - pip
  - pytest
where_available:
  - gfx-infinity-emulator
pip:
  - infinity-emb[audio,cache,einops,server,torch]==0.0.78
  # In place of Infinity's `optimum` extra, which would put PyPI's onnxruntime over AMD's.
  - optimum-onnx
# transformers ships kernels that it compiles for a few models, and runs those without them too.
exclude: [gfx-cuda-compat]
