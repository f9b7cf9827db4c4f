"""Prints the best CPU seconds of a 1024-cubed product by NumPy in f32, and by Triton in f16 with each tile."""

import time
from collections.abc import Callable

import numpy as np
import torch
import triton
import triton.language as tl

SIZE = 1024
# Rows, columns and depth.
TILES = [(128, 128, 64), (64, 64, 32)]


@triton.jit
def product(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    row = tl.program_id(0) * rows + tl.arange(0, rows)[:, None]
    column = tl.program_id(1) * columns + tl.arange(0, columns)[None, :]
    step = tl.arange(0, depth)
    sums = tl.zeros((rows, columns), tl.float32)
    for start in range(0, size, depth):
        left = tl.load(a + row * size + start + step[None, :])
        right = tl.load(b + (start + step[:, None]) * size + column)
        sums = tl.dot(left, right, sums)
    tl.store(c + row * size + column, sums.to(tl.float16))


def best_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(6):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def main() -> None:
    left, right = np.random.default_rng(0).standard_normal((2, SIZE, SIZE)).astype(np.float16).astype(np.float32)
    expected = left @ right
    print("NumPy", best_seconds(lambda: left @ right))
    a, b = (torch.from_numpy(matrix).half().cuda() for matrix in (left, right))
    for tile in TILES:
        c = torch.empty_like(a)
        launch = product[SIZE // tile[0], SIZE // tile[1]]
        seconds = best_seconds(lambda: launch(a, b, c, SIZE, *tile))  # noqa: B023 - called before the loop goes on
        np.testing.assert_allclose(c.cpu().numpy(), expected, rtol=1e-3, atol=1e-3)
        print("x".join(map(str, tile)), seconds)


if __name__ == "__main__":
    main()
