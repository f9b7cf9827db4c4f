"""A small pyramidal TIFF whose every pixel is known."""

import numpy as np
import tifffile

# Neither side is a multiple of the tile, and they differ, so that padding and swapped axes show.
HEIGHT, WIDTH, TILE, LEVELS = 600, 840, 128, 3


def noise(level):
    """No level can be had by scaling another, and no patch by shifting another."""
    return np.random.default_rng(level).integers(0, 256, (HEIGHT >> level, WIDTH >> level, 3), dtype=np.uint8)


def waves(level):
    """Smooth enough for JPEG, with another wave in each channel and level."""
    y, x = np.mgrid[: HEIGHT >> level, : WIDTH >> level]
    phases = np.stack([x / 23 + level, y / 17 + 2 * level, (x + y) / 29 - level], axis=-1)
    return np.rint(128 + 100 * np.sin(phases)).astype(np.uint8)


def write_slide(path, levels, **compression):
    with tifffile.TiffWriter(path) as tiff:
        for level, pixels in enumerate(levels):
            tiff.write(
                pixels,
                tile=(TILE, TILE),
                photometric="rgb",
                subfiletype=1 if level else 0,  # a reduced copy of the first page
                metadata=None,
                **compression,
            )
