version: 1
sources:
  - pypi: "causal-conv1d"
    file: "causal_conv1d-1.7.0.tar.gz"
    sha256: "3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b"
