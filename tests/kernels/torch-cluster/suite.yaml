version: 1
module: torch_cluster
distribution: torch-cluster
complete: true
known_findings:
  - kernel: fps_kernel
    kind: lds-race
    reason: Its reduction reads a slot while the wave that owns it writes it.
  - kernel: "*respond_kernel"
    kind: global-race
    reason: It reads its neighbours' state while that changes. A stale value only costs another round.
