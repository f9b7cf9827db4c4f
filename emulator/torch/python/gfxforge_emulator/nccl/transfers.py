"""Sends and receives. They are matched by their order, as NCCL has no tags."""

import threading
from collections import Counter
from typing import NamedTuple

from torch import Tensor

from gfxforge_emulator.nccl.backend import ProcessGroupNCCL
from gfxforge_emulator.nccl.buffers import as_bytes, describe, from_host, host_like, size_of, to_host
from gfxforge_emulator.nccl.capture import run_or_capture
from gfxforge_emulator.nccl.journal import Awaited, Call, Post

# NCCL's buffer for each connection. A send that does not fit in it waits for its receiver.
_BUFFER_BYTES = 4 << 20


class Transfer(NamedTuple):
    sends: bool
    tensor: Tensor
    peer: int


class _Sending(NamedTuple):
    thread: threading.Thread
    call: Call
    receive: Awaited


class Transfers:
    def __init__(self, group: ProcessGroupNCCL) -> None:
        self.group = group
        self.batch: list[Transfer] | None = None
        self.counts: Counter[tuple[bool, int]] = Counter()
        self.sending: list[_Sending] = []

    def begin_batch(self) -> None:
        run_or_capture(self._begin_batch)

    def end_batch(self) -> None:
        run_or_capture(self._end_batch)

    def add(self, transfer: Transfer) -> None:
        if self.batch is None:
            self._run([transfer])
        else:
            self.batch.append(transfer)

    def finish(self) -> None:
        """Waits until whatever was sent has been received."""
        for thread, call, receive in self.sending:
            if thread.is_alive():
                self.group.meet(call._replace(posts=[], awaits=[receive]))
                thread.join()
        self.sending.clear()

    def _begin_batch(self) -> None:
        self.batch = []

    def _end_batch(self) -> None:
        batch, self.batch = self.batch, None
        if batch:
            self._run(batch)

    def _run(self, batch: list[Transfer]) -> None:
        group, me = self.group, self.group.rank()
        to_self = [each.tensor for each in batch if each.peer == me and each.sends]
        from_self = [each.tensor for each in batch if each.peer == me and not each.sends]
        for source, target in zip(to_self, from_self, strict=True):
            from_host(target, to_host(source))
        remote = [each for each in batch if each.peer != me]
        if not remote:
            return
        posts, partners, waits = [], [], []
        for sends, tensor, peer in remote:
            other, large = group.members[peer], tensor.nbytes > _BUFFER_BYTES
            posts.append(Post(self._queue(sends, peer), [other] if sends or large else [], size_of(tensor)))
            partners.append(Awaited(other, self._queue(not sends, me), self.counts[sends, peer]))
            waits.append(large or not sends)
            self.counts[sends, peer] += 1
        awaits = [partner for partner, waiting in zip(partners, waits, strict=True) if waiting]
        own = group.call(", ".join(map(self._text, remote)), remote[0].tensor.device, posts, awaits)
        met = group.meet(own)
        # A post is missing only where the sizes differ, which its rank reports.
        awaiting = [each for each, waiting in zip(remote, waits, strict=True) if waiting]
        for (_, tensor, peer), (call, size) in zip(awaiting, met if len(met) == len(awaiting) else [], strict=False):
            if size != size_of(tensor):
                group.stop("a send and its receive do not match", {me: own, peer: call})
            group.check_cards({me: own, peer: call})
        self._move(remote, partners, own)

    def _move(self, batch: list[Transfer], partners: list[Awaited], call: Call) -> None:
        self.sending = [each for each in self.sending if each.thread.is_alive()]
        for (sends, tensor, peer), partner in zip(batch, partners, strict=True):
            if sends:
                thread = threading.Thread(target=self._send, args=(to_host(tensor), peer, partner.place), daemon=True)
                thread.start()
                self.sending.append(_Sending(thread, call, partner))
        for (sends, tensor, peer), partner in zip(batch, partners, strict=True):
            if not sends:
                data = host_like(tensor)
                self.group.recv([as_bytes(data)], peer, partner.place).wait()
                from_host(tensor, data)

    def _send(self, data: Tensor, peer: int, tag: int) -> None:
        self.group.send([as_bytes(data)], peer, tag).wait()

    def _queue(self, sends: bool, peer: int) -> str:
        return f"{self.group.group_name} {'to' if sends else 'from'} {peer}"

    def _text(self, transfer: Transfer) -> str:
        name, end = ("send", "dst") if transfer.sends else ("recv", "src")
        return f"{name}({describe(transfer.tensor)}, {end}={self.group.labels[transfer.peer]})"
