"""`ProcessGroupNCCL`: who takes part, and that they agree before any data moves."""

import sys
from collections.abc import Sequence
from datetime import timedelta
from types import FrameType, SimpleNamespace
from typing import Any, ClassVar, NoReturn, Self

import torch

from gfxforge_emulator.nccl.journal import Awaited, Call, Journals, Post, StuckError

c10d = torch._C._distributed_c10d


def _caller() -> str:
    """The innermost line outside PyTorch, and if that is in a package, the program's own line too."""
    lines = []
    frame: FrameType | None = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if not any(part in file for part in ("-packages/torch/", "/gfxforge_emulator/", "/contextlib.py", "<frozen")):
            lines.append(f"{file}:{frame.f_lineno} in {frame.f_code.co_name}")
        frame = frame.f_back
    own = [line for line in lines if "-packages/" not in line]
    return ", from ".join(dict.fromkeys(lines[:1] + own[:1])) or _backward_caller()


def _backward_caller() -> str:
    """Autograd's thread has no Python frames: the thread that waits for it has."""
    for innermost in sys._current_frames().values():
        frame: FrameType | None = innermost
        if innermost.f_code.co_name == "_engine_run_backward":
            while frame and "-packages/torch/" in frame.f_code.co_filename:
                frame = frame.f_back
            if frame:
                return f"{frame.f_code.co_filename}:{frame.f_lineno} in {frame.f_code.co_name} (backward)"
    return "an unknown line"


class ProcessGroupNCCL(c10d.ProcessGroupGloo):  # type: ignore[name-defined,misc]
    """PyTorch's collectives never reach the methods of this base: dispatch.py takes them on their way."""

    by_name: ClassVar[dict[str, "ProcessGroupNCCL"]] = {}
    supports_coalescing = True
    supports_splitting = True

    class NCCLConfig(SimpleNamespace):
        pass

    class Options(c10d.Backend.Options):  # type: ignore[name-defined,misc]
        def __init__(self, is_high_priority_stream: bool = False) -> None:
            super().__init__("nccl", timedelta(minutes=10))
            self.is_high_priority_stream = is_high_priority_stream
            self.config = ProcessGroupNCCL.NCCLConfig()

        def __deepcopy__(self, _: object) -> Self:
            return type(self)(self.is_high_priority_stream)

    def __init__(self, store: Any, rank: int, size: int, options: Options) -> None:
        from gfxforge_emulator.nccl import dispatch, transfers

        # A job that starts its groups again finds the keys of the last time in the store.
        store = c10d.PrefixStore(f"{store.add(f'starts/{rank}', 1)}/", store)
        transport = c10d.ProcessGroupGloo._Options()
        # As with NCCL, nothing waits for the other ranks until the first call.
        transport._devices = [c10d.ProcessGroupGloo.create_device(hostname="127.0.0.1", lazy_init=True)]
        transport._threads = 1
        super().__init__(store, rank, size, transport)
        self.given, self.seconds = options, options._timeout.total_seconds()
        self.group_name, self.labels = options.group_name, list(options.global_ranks_in_group or range(size))
        whole = backend_of(torch.distributed.group.WORLD) if options.global_ranks_in_group else None
        self.owns_journals = whole is None
        self.journals: Journals = whole.journals if whole else Journals(store, rank, self.labels)
        # Each member's place among the journals.
        self.members = self.labels if whole else list(range(size))
        self.card: int | None = None  # of its latest call
        self.transfers = transfers.Transfers(self)
        self.by_name[self.group_name] = self
        dispatch.register()

    @property
    def options(self) -> Options:
        return self.given

    def name(self) -> str:
        return "nccl"

    def _set_default_timeout(self, timeout: timedelta) -> None:
        self.seconds = timeout.total_seconds()

    def _add_ephemeral_timeout(self, timeout: timedelta) -> None:
        self.seconds += timeout.total_seconds()

    def _is_initialized(self) -> bool:
        return self.journals.count(self.group_name) > 0

    def perform_nocolor_split(self, device: torch.device) -> None:
        """A new group needs nothing of the ranks outside it."""

    def _group_start(self) -> None:
        self.transfers.begin_batch()

    def _group_end(self) -> None:
        self.transfers.end_batch()

    def leave(self) -> None:
        self.by_name.pop(self.group_name, None)
        try:
            self.transfers.finish()
        finally:
            if self.owns_journals:
                self.journals.close()

    def call(self, text: str, device: torch.device, posts: Sequence[Post], awaits: Sequence[Awaited]) -> Call:
        self.card = device.index
        text += f" on group {self.group_name}" if self.given.global_ranks_in_group else ""
        return Call(text, _caller(), str(torch.cuda.get_device_properties(device).uuid), posts, awaits)

    def meet(self, call: Call) -> list[tuple[Call, Any]]:
        try:
            return self.journals.meet(call, self.seconds)
        except StuckError as stuck:
            raise torch.distributed.DistBackendError(f"gfxforge emulator: nccl: {stuck}") from None

    def agree(self, text: str, device: torch.device, same: Any, sends: Any = None, receives: Any = None) -> None:
        """Waits for every member. All must state the `same`, and each `sends` to a rank what that rank `receives`."""
        queue, place = self.group_name, self.journals.count(self.group_name)
        others = [member for member in self.members if member != self.journals.rank]
        terms = [repr(same), sends, receives]
        own = self.call(text, device, [Post(queue, others, terms)], [Awaited(rank, queue, place) for rank in others])
        met = self.meet(own)
        met.insert(self.rank(), (own, terms))
        calls = dict(enumerate(call for call, _ in met))
        sent, received = [each[1] for _, each in met], [each[2] for _, each in met]
        if any(each[0] != terms[0] for _, each in met) or (
            sends and sent != list(map(list, zip(*received, strict=True)))
        ):
            self.stop("the ranks' calls do not match, so a real job would hang or compute nonsense", calls)
        self.check_cards(calls)
        if place == 0:  # no rank may go, and take its journal with it, before the others have opened that
            self.barrier(c10d.BarrierOptions()).wait()

    def check_cards(self, calls: dict[int, Call]) -> None:
        for call in calls.values():
            if len(sharing := {rank: other for rank, other in calls.items() if other.card == call.card}) > 1:
                fix = (
                    "Give each rank its own, as with torch.cuda.set_device(int(os.environ['LOCAL_RANK'])).\n"
                    "`gfxforge emulate --devices N` has N cards."
                )
                self.stop("Duplicate GPU detected: these ranks are on one card", sharing, fix)

    def stop(self, why: str, calls: dict[int, Call], fix: str = "") -> NoReturn:
        lines = [f"  rank {self.labels[rank]} calls {call}" for rank, call in sorted(calls.items())]
        raise torch.distributed.DistBackendError("\n".join([f"gfxforge emulator: nccl: {why}.", *lines, fix]).rstrip())

    def refuse(self, kind: type[Exception], why: str, text: str) -> NoReturn:
        """Raises what PyTorch's own backend does, with the rank and its line."""
        raise kind(f"{why}\n  rank {self.labels[self.rank()]} calls {text} at {_caller()}")


def backend_of(group: Any) -> Any:
    """The `nccl` backend of a process group, if it has one."""
    backend = group._get_backend(torch.device("cuda")) if torch.device("cuda") in group._device_types else None
    backend = getattr(backend, "wrapped_pg", backend)  # under TORCH_DISTRIBUTED_DEBUG=DETAIL
    return backend if isinstance(backend, ProcessGroupNCCL) else None
