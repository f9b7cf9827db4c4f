"""How ranks learn what the others are doing, so that a job that would hang stops with the reason.

Each rank appends its calls to a file with no name, which the others hold open. So its last call can still be read after
it has gone, and the lock that it holds on the file says whether it has.
"""

import fcntl
import json
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch

# Another thread of a rank may yet make the call that its last one waits for.
_DEADLOCK_SECONDS = 2.0


class Post(NamedTuple):
    """What a call puts in one of its rank's queues."""

    queue: str
    readers: Sequence[int]
    terms: Any


class Awaited(NamedTuple):
    rank: int
    queue: str
    place: int


class Call(NamedTuple):
    text: str
    where: str
    card: str
    posts: Sequence[Post]
    awaits: Sequence[Awaited]

    def __str__(self) -> str:
        return f"{self.text} at {self.where}"


@dataclass
class _Rank:
    file: int | None = None
    gone: bool = False
    offset: int = 0
    last: Call | None = None
    counts: Counter[str] = field(default_factory=Counter)


class StuckError(Exception):
    """The call can never be met. The message says why."""


class Journals:
    """Those of one set of ranks, which `labels` gives their numbers in the whole job."""

    def __init__(self, store: Any, rank: int, labels: Sequence[int]) -> None:
        self.store, self.rank, self.labels = store, rank, labels
        self.ranks = [_Rank() for _ in labels]
        self.unread: dict[Awaited, tuple[Call, Any]] = {}
        self.lock = threading.RLock()
        self.own = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lasts as long as the group)
        fcntl.lockf(self.own, fcntl.LOCK_EX)
        status = os.fstat(self.own.fileno())
        store.set(f"journal/{rank}", json.dumps([f"/proc/{os.getpid()}/fd/{self.own.fileno()}", status.st_ino]))

    def close(self) -> None:
        self.own.close()
        for rank in self.ranks:
            if rank.file is not None:
                os.close(rank.file)
            rank.file, rank.gone = None, True

    def count(self, queue: str) -> int:
        return self.ranks[self.rank].counts[queue]

    def meet(self, call: Call, seconds: float) -> list[tuple[Call, Any]]:
        """Posts the call. Gives each call that it awaits, with the terms that it has for us, once all are there."""
        with self.lock:
            self.own.write(json.dumps(call).encode() + b"\n")
            self.ranks[self.rank].last = call
            self.ranks[self.rank].counts.update(post.queue for post in call.posts)
        start = calm_since = time.monotonic()
        while True:
            with self.lock:
                for rank in range(len(self.ranks)):
                    self._read(rank)
                missing, now = self._missing(call), time.monotonic()
                if not missing:
                    return [self.unread.pop(awaited) for awaited in call.awaits if awaited in self.unread]
                if any(self.ranks[rank].gone for rank in missing):
                    raise self._stuck("a rank has left without making this call", call)
                if self.rank not in self._involved(call):
                    calm_since = now
                if now - calm_since > _DEADLOCK_SECONDS:
                    raise self._stuck("the ranks wait for each other", call)
                if now - start > seconds:
                    raise self._stuck(f"a rank has not come in the group's timeout of {seconds:g} seconds", call)
            time.sleep(min(0.02, 1e-4 + (now - start) / 10))

    def _missing(self, call: Call | None) -> list[int]:
        return [rank for rank, queue, place in (call.awaits if call else ()) if self.ranks[rank].counts[queue] <= place]

    def _involved(self, call: Call) -> set[int]:
        """The ranks that the call waits for, and those that they wait for."""
        found, left = set(), self._missing(call)
        while left:
            if (rank := left.pop()) not in found:
                found.add(rank)
                left += self._missing(self.ranks[rank].last)
        return found

    def _stuck(self, why: str, call: Call) -> StuckError:
        lines = [f"{why}.", f"  rank {self.labels[self.rank]} waits in {call}"]
        for number in sorted(self._involved(call) - {self.rank}):
            rank = self.ranks[number]
            last = f"its last call was {rank.last}" if rank.last else "it has made no call"
            if rank.gone:
                doing = f"has exited or destroyed its process group; {last}"
            else:
                doing = f"waits in {rank.last}" if self._missing(rank.last) else f"is elsewhere; {last}"
            lines.append(f"  rank {self.labels[number]} {doing}")
        return StuckError("\n".join(lines))

    def _read(self, number: int) -> None:
        rank = self.ranks[number]
        if number == self.rank or rank.gone or (rank.file is None and not self._open(number)):
            return
        assert rank.file is not None
        # First, so that whatever a rank wrote before it went is read.
        rank.gone = not _is_locked(rank.file)
        fresh = os.pread(rank.file, os.fstat(rank.file).st_size - rank.offset, rank.offset)
        for line in fresh.split(b"\n")[:-1]:
            rank.offset += len(line) + 1
            rank.last = Call(*json.loads(line))
            for queue, readers, terms in rank.last.posts:
                if self.rank in readers:
                    self.unread[Awaited(number, queue, rank.counts[queue])] = rank.last, terms
                rank.counts[queue] += 1

    def _open(self, number: int) -> bool:
        rank, key = self.ranks[number], f"journal/{number}"
        try:
            if self.store.check([key]):
                path, inode = json.loads(self.store.get(key))
                rank.gone = Path(path).stat().st_ino != inode
                rank.file = None if rank.gone else os.open(path, os.O_RDONLY)
        except OSError:
            rank.gone = True
        except torch.distributed.DistError:  # the store went with the first rank
            rank.gone = self.labels[number] == 0
        return rank.file is not None


def _is_locked(file: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
