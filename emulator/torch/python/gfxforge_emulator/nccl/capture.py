"""Calls in a graph. As with NCCL, the ranks meet at each replay, and not at the capture."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

from gfxforge_emulator.libraries import native

# By its number, each call that was captured. The graph has its tensors.
_calls: list[Callable[[list[torch.Tensor]], None]] = []


def capture(function: Callable[..., Any], **arguments: Any) -> None:
    leaves, structure = tree_flatten(arguments)
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    tensors = [leaves[place] for place in places]
    others = [None if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]

    def replay(aliases: list[torch.Tensor]) -> None:
        given = dict(zip(places, aliases, strict=True))
        function(**tree_unflatten([given.get(place, leaf) for place, leaf in enumerate(others)], structure))

    _register()
    _calls.append(replay)
    native().capture_collective(len(_calls) - 1, tensors)


def run_or_capture(function: Callable[[], None]) -> None:
    capture(function) if torch.cuda.is_current_stream_capturing() else function()


@cache  # the kernel lasts as long as the library object
def _register() -> torch.library.Library:
    library = torch.library.Library("_gfxforge_emulator", "IMPL")
    library.impl("collective", lambda number, tensors: _calls[number](tensors), "CPU")
    return library
