version: 1
sources:
  - pypi: "mamba-ssm"
    file: "mamba_ssm-2.3.2.post1.tar.gz"
    sha256: "104cc47e9101e5401a675fa2b784f2952b9b037f3b1dd83b5ac544394e95d028"
