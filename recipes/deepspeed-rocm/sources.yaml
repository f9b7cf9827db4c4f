version: 1
sources:
  - pypi: "deepspeed"
    file: "deepspeed-0.20.4.tar.gz"
    sha256: "28e2d1458830c52507d8ffdb4fc315e8eef9d93e9ae981f68269efaeebdf0e75"
