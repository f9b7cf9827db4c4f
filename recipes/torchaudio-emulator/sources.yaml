version: 1
sources:
  - pypi: torchaudio
    when: {torchaudio_version: "2.11.0", python: "3.12"}
    file: torchaudio-2.11.0-cp312-cp312-manylinux_2_28_x86_64.whl
    sha256: 6503c0bdb29daf2e6281bb70ea2dfe2c3553b782b619eb5d73bdadd8a3f7cecf
  - pypi: torchaudio
    when: {torchaudio_version: "2.11.0", python: "3.13"}
    file: torchaudio-2.11.0-cp313-cp313-manylinux_2_28_x86_64.whl
    sha256: 1c1101c1243ef0e4063ec63298977e2d3655c15cf88d9eb0a1bd4fe2db9f47ea
