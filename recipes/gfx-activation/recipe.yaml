package:
  name: gfx-activation
  version: "1"

build:
  noarch: python
  number: ${{ number }}
  string: pyh${{ inputs }}_${{ number }}
  script: |
    cd "$RECIPE_DIR"
    install -Dm644 gfxforge_activation.py "$SP_DIR/gfxforge_activation.py"
    echo "import gfxforge_activation; gfxforge_activation.apply()" > "$SP_DIR/gfxforge_activation.pth"
    install -Dm644 activate.sh "$PREFIX/etc/conda/activate.d/gfxforge.sh"
    install -Dm644 deactivate.sh "$PREFIX/etc/conda/deactivate.d/gfxforge.sh"

requirements:
  host:
    - python ${{ python }}.*
  run:
    - python >=3.11
  ignore_run_exports:
    from_package: [python]

tests:
  - package_contents:
      files:
        - site-packages/gfxforge_activation.pth
        - etc/conda/activate.d/gfxforge.sh

about:
  license: MIT
  summary: The variables of a gfxforge environment, set on activation and in any Python that starts without it
