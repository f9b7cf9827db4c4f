# pytest and what it imports, for environments that have none. They are unpacked for the run, never installed.
version: 1
wheels:
  - pypi: iniconfig
    file: iniconfig-2.3.1-py3-none-any.whl
    sha256: 9121e2c1fdb355232495be3194c8dfe87ccc2d5dee45947b78e68f499790d7a7
  - pypi: packaging
    file: packaging-26.4-py3-none-any.whl
    sha256: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
  - pypi: pluggy
    file: pluggy-1.7.0-py3-none-any.whl
    sha256: 7dd7b0d8832ba3cb632c306926ded123429211b83641b35dc5c41ad2d34f9bec
  - pypi: pygments
    file: pygments-2.21.1-py3-none-any.whl
    sha256: 25abec17e464ad42ce80606a0f2f9d9097c59868e168ec41f28620c1d74f15e6
  - pypi: pytest
    file: pytest-9.2.0-py3-none-any.whl
    sha256: 07acdcf88ec174f907dc01af70bf52d49b014bbab03faeeade31c96b18c2e588
before_python_311:
  - pypi: exceptiongroup
    file: exceptiongroup-1.3.2-py3-none-any.whl
    sha256: 41c6a70dfec22050d3d8b43386b059a4dc0bca3f3d40a40971cb206fff1785af
  - pypi: tomli
    file: tomli-2.5.0-py3-none-any.whl
    sha256: 32a7b79ac57a2e83670ce329ccf675798bc5a2094783a63676866b70503f2e2b
