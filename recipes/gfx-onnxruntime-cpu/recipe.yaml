# AMD's MIGraphX plug-in for ROCm 10.0 is built for this release, which conda-forge lacks.
package:
  name: gfx-onnxruntime-cpu
  version: "1.29.0"

source:
  path: sources

build:
  number: ${{ number }}
  string: h${{ inputs }}_${{ number }}
  script: |
    "$PYTHON" -m zipfile -e onnxruntime-*.whl "$SP_DIR"
    # This wheel reports its use to Microsoft unless it is told not to.
    mkdir -p "$PREFIX/etc/gfxforge/env.d"
    echo '{"ORT_DISABLE_TELEMETRY": "1"}' > "$PREFIX/etc/gfxforge/env.d/onnxruntime.json"
  dynamic_linking:
    binary_relocation: false
  python:
    skip_pyc_compilation: ["**/*.py"]

requirements:
  host:
    - python ${{ python }}.*
  run:
    - __glibc >=2.28
    - gfx-activation
    - numpy >=1.21.6
    - packaging
    - protobuf >=4.25.8
    - python ${{ python }}.*
    - python-flatbuffers
  run_constraints:
    # conda-forge's has the same files.
    - onnxruntime <0.0a0
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - lib/python${{ python }}/site-packages/onnxruntime/capi/libonnxruntime.so.1*

about:
  license: MIT
  summary: Microsoft's ONNX Runtime wheel, which runs on the CPU and takes providers as plug-ins

extra:
  on_request: true
