"""The collectives, under the names of PyTorch's `c10d` operators and with their arguments.

Each checks its tensors as PyTorch's own backend does, agrees with the other ranks, and then is one all-to-all.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from gfxforge_emulator.libraries import native
from gfxforge_emulator.nccl.backend import ProcessGroupNCCL, c10d
from gfxforge_emulator.nccl.buffers import as_bytes, describe, flat, from_host, host_like, is_dense, size_of, to_host
from gfxforge_emulator.nccl.transfers import Transfer

Tensors = Sequence[Tensor]
_COMBINE = {
    **dict.fromkeys(("SUM", "AVG", "PREMUL_SUM"), torch.add),
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
}
_NO_TYPE = {torch.int16: "Short", torch.uint16: "UInt16"}


class Collectives:
    def __init__(self, group: ProcessGroupNCCL) -> None:
        self.group, self.rank, self.size = group, group.rank(), group.size()

    def broadcast_(self, tensors: Tensors, root_rank: int, **_: Any) -> Any:
        tensor = self._only(tensors)
        text = f"broadcast({describe(tensor)}, src={self.group.labels[root_rank]})"
        self._agree(text, [tensor], ("broadcast", size_of(tensor), root_rank))
        self._move([tensor] * self.size if self.rank == root_rank else [], {root_rank: tensor})
        return tensors

    def allreduce_(self, tensors: Tensors, reduce_op: Any, **_: Any) -> Any:
        tensor = self._only(tensors)
        self._reduce("all_reduce", tensor, [tensor] * self.size, reduce_op)
        return tensors

    def allreduce_coalesced_(self, tensors: Tensors, reduce_op: Any, **_: Any) -> Any:
        return [self.allreduce_([tensor], reduce_op)[0] for tensor in tensors]

    def reduce_(self, tensors: Tensors, reduce_op: Any, root_rank: int, **_: Any) -> Any:
        tensor = self._only(tensors)
        self._reduce("reduce", tensor, [tensor] * self.size, reduce_op, root_rank)
        return tensors

    def reduce_scatter_(
        self, output_tensors: Tensors, input_tensors: Sequence[Tensors], reduce_op: Any, **_: Any
    ) -> Any:
        self._reduce("reduce_scatter", self._only(output_tensors), self._for_each(input_tensors[0]), reduce_op)
        return output_tensors

    def _reduce_scatter_base_(self, output_tensor: Tensor, input_tensor: Tensor, reduce_op: Any, **_: Any) -> Any:
        parts = self._split("reduce_scatter", input_tensor, output_tensor, "input", "output")
        self._reduce("reduce_scatter", output_tensor, parts, reduce_op)
        return output_tensor

    def reduce_scatter_tensor_coalesced_(self, outputs: Tensors, inputs: Tensors, reduce_op: Any, **_: Any) -> Any:
        return [self._reduce_scatter_base_(*pair, reduce_op) for pair in zip(outputs, inputs, strict=True)]

    def allgather_(self, output_tensors: Sequence[Tensors], input_tensors: Tensors, **_: Any) -> Any:
        tensor, outputs = self._only(input_tensors), self._for_each(output_tensors[0])
        self._check("all_gather", [tensor])
        self._exchange(f"all_gather({describe(outputs)}, {describe(tensor)})", [tensor] * self.size, outputs)
        return output_tensors

    def _allgather_base_(self, output_tensor: Tensor, input_tensor: Tensor, **_: Any) -> Any:
        self._check("all_gather", [input_tensor, output_tensor])
        outputs = self._split("all_gather", output_tensor, input_tensor, "output", "input")
        text = f"all_gather({describe(output_tensor)}, {describe(input_tensor)})"
        self._exchange(text, [input_tensor] * self.size, outputs)
        return output_tensor

    def allgather_into_tensor_coalesced_(self, outputs: Tensors, inputs: Tensors, **_: Any) -> Any:
        return [self._allgather_base_(*pair) for pair in zip(outputs, inputs, strict=True)]

    def allgather_coalesced_(self, **_: Any) -> Any:
        self.group.refuse(NotImplementedError, "ProcessGroupNCCL does not support allgather_coalesced", "it")

    def gather_(self, output_tensors: Sequence[Tensors], input_tensors: Tensors, root_rank: int, **_: Any) -> Any:
        tensor = self._only(input_tensors)
        outputs = self._for_each(output_tensors[0]) if self.rank == root_rank else [None] * self.size
        inputs = [tensor if rank == root_rank else None for rank in range(self.size)]
        self._exchange(f"gather({describe(tensor)}, dst={self.group.labels[root_rank]})", inputs, outputs)
        return output_tensors[0] if output_tensors else []

    def scatter_(self, output_tensors: Tensors, input_tensors: Sequence[Tensors], root_rank: int, **_: Any) -> Any:
        tensor = self._only(output_tensors)
        inputs = self._for_each(input_tensors[0]) if self.rank == root_rank else [None] * self.size
        outputs = [tensor if rank == root_rank else None for rank in range(self.size)]
        self._exchange(f"scatter({describe(tensor)}, src={self.group.labels[root_rank]})", inputs, outputs)
        return output_tensors

    def alltoall_(self, output_tensors: Tensors, input_tensors: Tensors, **_: Any) -> Any:
        self._check("all_to_all", [*output_tensors, *input_tensors])
        text = f"all_to_all({describe(output_tensors)}, {describe(input_tensors)})"
        self._exchange(text, self._for_each(input_tensors), self._for_each(output_tensors))
        return output_tensors

    def alltoall_base_(
        self, output: Tensor, input: Tensor, output_split_sizes: list[int], input_split_sizes: list[int], **_: Any
    ) -> Any:
        self._check("all_to_all", [output, input])
        self.alltoall_(self._rows(output, output_split_sizes), self._rows(input, input_split_sizes))
        return [output]

    def barrier(self, device_ids: list[int], **_: Any) -> Any:
        # PyTorch's guess, if it is told nothing: a card that the group has used, or else one by the rank.
        guess = (
            self.group.card if self.group.card is not None else self.group.labels[self.rank] % torch.cuda.device_count()
        )
        device = torch.device("cuda", device_ids[0] if device_ids else guess)
        self.group.agree("barrier()", device, "barrier")
        torch.cuda.current_stream(device).synchronize()
        return []

    def send(self, tensors: Tensors, dst: int, **_: Any) -> Any:
        self._check("send", tensors)
        self.group.transfers.add(Transfer(True, self._only(tensors), dst))
        return tensors

    def recv_(self, tensors: Tensors, src: int, **_: Any) -> Any:
        self._check("recv", tensors)
        self.group.transfers.add(Transfer(False, self._only(tensors), src))
        return tensors

    def recv_any_source_(self, **_: Any) -> Any:
        self.group.refuse(NotImplementedError, "ProcessGroupNCCL does not support recvAnysource", "recv with no src")

    def _only(self, tensors: Tensors) -> Tensor:
        if len(tensors) != 1:
            self.group.refuse(ValueError, "Expecting one tensor only but got multiple.", f"with {describe(tensors)}")
        return tensors[0]

    def _for_each(self, tensors: Tensors) -> Sequence[Any]:
        if len(tensors) != self.size:
            why = f"Tensor list must have one tensor for each of the {self.size} ranks"
            self.group.refuse(ValueError, why, f"with {describe(tensors)}")
        return tensors

    def _split(self, name: str, whole: Tensor, part: Tensor, its_role: str, other_role: str) -> Tensors:
        text = f"{name} with {its_role} {describe(whole)} and {other_role} {describe(part)}"
        if whole.dtype != part.dtype:
            self.group.refuse(TypeError, f"{its_role} tensor must have the same type as {other_role} tensor", text)
        if whole.numel() != part.numel() * self.size:
            why = f"{its_role} tensor size must be equal to world_size times {other_role} tensor size"
            self.group.refuse(ValueError, why, text)
        return flat(whole).view(self.size, part.numel()).unbind()

    def _rows(self, tensor: Tensor, sizes: list[int]) -> Tensors:
        rows = sizes or [len(tensor) // self.size] * self.size
        if sum(rows) != len(tensor):
            why = "Split sizes doesn't match total dim 0 size"
            self.group.refuse(RuntimeError, why, f"all_to_all({describe(tensor)}, {sizes})")
        return flat(tensor).split([count * math.prod(tensor.shape[1:]) for count in rows])  # type: ignore[no-any-return]

    def _check(self, name: str, tensors: Tensors) -> None:
        for tensor in tensors:
            if not tensor.is_cuda or tensor.layout != torch.strided:
                self.group.refuse(ValueError, "Tensors must be CUDA and dense", f"{name}({describe(tensor)})")
            if not is_dense(tensor):
                self.group.refuse(ValueError, "Tensors must be contiguous", f"{name}({describe(tensor)})")
            if kind := _NO_TYPE.get(tensor.dtype):
                why = f"Input tensor data type is not supported for NCCL process group: {kind}"
                self.group.refuse(TypeError, why, f"{name}({describe(tensor)})")

    def _agree(self, text: str, tensors: Tensors, same: Any) -> None:
        self._check(text.partition("(")[0], tensors)
        self.group.agree(text, tensors[0].device, same)

    def _exchange(self, text: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor | None]) -> None:
        sends, receives = ([None if each is None else size_of(each) for each in side] for side in (inputs, outputs))
        device = next(each.device for each in (*inputs, *outputs) if each is not None)
        self.group.agree(text, device, text.partition("(")[0], sends, receives)
        self._move(inputs, {rank: each for rank, each in enumerate(outputs) if each is not None})

    def _move(self, inputs: Sequence[Tensor | None], outputs: dict[int, Tensor]) -> None:
        for rank, data in self._all_to_all(
            [None if each is None else to_host(each) for each in inputs], outputs
        ).items():
            from_host(outputs[rank], data)

    def _all_to_all(self, sent: Sequence[Tensor | None], models: dict[int, Tensor]) -> dict[int, Tensor]:
        nothing = torch.empty(0, dtype=torch.uint8, device="cpu")
        outgoing = [nothing if data is None else as_bytes(data) for data in sent] or [nothing] * self.size
        sizes = [models[rank].nbytes if rank in models else 0 for rank in range(self.size)]
        incoming = nothing.new_empty(sum(sizes))
        options = c10d.AllToAllOptions()
        self.group.alltoall_base(incoming, torch.cat(outgoing), sizes, [len(data) for data in outgoing], options).wait()
        received = {rank: host_like(model) for rank, model in models.items()}
        for rank, data in received.items():
            as_bytes(data).copy_(incoming.split(sizes)[rank])
        return received

    def _reduce(self, name: str, output: Tensor, inputs: Tensors, boxed: Any, root: int | None = None) -> None:
        """Each rank's `inputs[r]` are combined, in the order of the ranks, into the `output` of rank r."""
        kind = c10d.ReduceOp.RedOpType(boxed.op()).name
        text = f"{name}({describe(output)}, {kind}{'' if root is None else f', dst={self.group.labels[root]}'})"
        if kind not in _COMBINE or (kind == "AVG" and output.dtype == torch.bool):
            self.group.refuse(ValueError, f"Cannot use ReduceOp.{kind} with NCCL", text)
        if size_of(inputs[self.rank]) != size_of(output):
            self.group.refuse(ValueError, "The output must have the size and type of this rank's input", text)
        self._agree(text, [output], (name, kind, root, [size_of(each) for each in inputs]))
        sent = [to_host(each) if root in (None, rank) else None for rank, each in enumerate(inputs)]
        if kind == "PREMUL_SUM":
            factor = native().premultiplier(boxed).cpu()
            sent = [None if data is None else (data * factor).to(data.dtype) for data in sent]
        parts = self._all_to_all(sent, dict.fromkeys(range(self.size), output) if root in (None, self.rank) else {})
        if not parts:
            return
        # The CPU has no arithmetic for 8-bit floats, and a sum of halves may overflow where their mean does not.
        widened = output.is_floating_point() and output.itemsize < (4 if kind == "AVG" else 2)
        total = reduce(_COMBINE[kind], (part.float() if widened else part for part in parts.values()))
        if kind == "AVG":
            total = total.div(
                self.size, rounding_mode=None if total.is_floating_point() or total.is_complex() else "trunc"
            )
        from_host(output, total)
