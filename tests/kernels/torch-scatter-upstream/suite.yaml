# torch-scatter's own tests, unchanged. Its sdist leaves them out, so they come from Debian's copy of the release.
version: 1
module: torch_scatter
distribution: torch-scatter
sdist:
  debian: pytorch-scatter
  suite: sid
  file: pytorch-scatter_2.1.2.orig.tar.gz
  sha256: 6f375dbc9cfe03f330aa29ea553e9c7432e9b040d039b041f08bf05df1a8bf37
  sha1: c53a2f830e66d322bc4cbe4c25782a219bc0539a
tests: [test]
known_findings:
  - kernel: "*_arg_*kernel"
    kind: global-race
    reason: Every element that ties for the extreme writes its own index, and any of them is right.
