package:
  name: gfx-infinity
  version: "1"

build:
  noarch: python
  number: ${{ number }}
  string: pyh${{ inputs }}_${{ number }}
  script: |
    cd "$RECIPE_DIR"
    install -Dm644 -t "$SP_DIR" gfxforge_infinity.py gfxforge_infinity_hook.py gfxforge_infinity_models.py
    echo "import gfxforge_infinity_hook; gfxforge_infinity_hook.install()" > "$SP_DIR/gfxforge_infinity.pth"
    install -Dm644 variables.json "$PREFIX/etc/gfxforge/env.d/infinity.json"

requirements:
  host:
    - python ${{ python }}.*
  run:
    - python >=3.11
    - gfx-activation
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - site-packages/gfxforge_infinity.pth
        - etc/gfxforge/env.d/infinity.json

about:
  license: MIT
  summary: Infinity's safe defaults, each model's own pooling, and the choice of ONNX Runtime provider on AMD GPUs

extra:
  on_request: true
