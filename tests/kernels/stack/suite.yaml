# PyTorch's own kernels and the vendor's libraries. The emulator would run these on the CPU, which proves nothing.
version: 1
module: torch
backends: [hardware, cuda]
on_emulated_cards: [test_collectives.py]
fails_on: [miopen-cache-unwritable, missing-blas-kernels]
