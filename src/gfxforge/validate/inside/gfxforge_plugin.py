"""The pytest plugin that tells `gfxforge test` of each test as it starts and ends, and of the kernels it launched."""

import faulthandler
import importlib.util
import json
import os
import random
import sys
from collections.abc import Generator
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest


class KernelError(RuntimeError):
    """A test's launch failed, or it made none."""


class Launches:
    """Follows the interposer's record, for the kernels of the libraries at or under `places` or named as `patterns`."""

    def __init__(self, record: str, places: list[str], patterns: list[str]) -> None:
        self.record = Path(record).open(errors="surrogateescape")  # noqa: SIM115 - read until the process ends
        self.places = [Path(place).resolve() for place in places]
        self.patterns = patterns
        self.kernels: dict[str, tuple[str, str]] = {}
        self.by_triton: list[tuple[str, str]] = []

    def follow_triton(self) -> None:
        """It looks HIP's functions up for itself, which no interposer sees."""
        hooks = importlib.import_module("triton").knobs.runtime.launch_exit_hook
        hooks.add(lambda launch: self.by_triton.append(("triton", launch.get()["name"])))

    def read(self) -> tuple[list[tuple[str, str]], list[tuple[tuple[str, str], int]]]:
        """The kernels, as (library, name), registered since the last call; and those launched, with HIP's status."""
        registered, launched = list(set(self.by_triton)), [(kernel, 0) for kernel in self.by_triton]
        self.by_triton.clear()
        for line in self.record.readlines():
            event, handle, word, *rest = line.rstrip("\n").split(" ", 3)
            if event == "kernel":
                library = Path(*rest)
                self.kernels.pop(handle, None)
                if any(map(library.is_relative_to, self.places)):
                    registered.append((str(library), word))
                elif not any(map(library.match, self.patterns)):
                    continue
                self.kernels[handle] = (str(library), word)
            elif kernel := self.kernels.get(handle):
                launched.append((kernel, int(word)))
        # A library has far more kernels than any suite is meant to launch, so only those that ran are its total.
        return [*registered, *{kernel for kernel, _ in launched if self.patterns}], launched


class Absent(ModuleType):
    """Stands for a module that could not be installed, and for anything in it."""

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return Absent(f"{self.__name__}.{name}")

    def __call__(self, *_: object, **__: object) -> None:
        pytest.skip(f"needs the missing module {self.__name__.partition('.')[0]}", allow_module_level=True)


class AbsentFinder(Loader):
    def __init__(self, package: str) -> None:
        self.package = package

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] == self.package else None

    def create_module(self, spec: ModuleSpec) -> Absent:
        return Absent(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


class Seeder:
    """Seeds each generator as its module is imported, so that any seed of the tests' own comes later and wins."""

    def __init__(self) -> None:
        self.waiting = {"numpy.random": "seed", "torch": "manual_seed"}
        random.seed(0)
        for name in self.waiting.keys() & sys.modules.keys():
            getattr(sys.modules[name], self.waiting.pop(name))(0)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        # So the search that follows passes this finder by.
        function = self.waiting.pop(name)
        spec = importlib.util.find_spec(name)
        self.waiting[name] = function
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                if module.__name__ in self.waiting:
                    getattr(module, self.waiting.pop(module.__name__))(0)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


def _device_error() -> str:
    torch = sys.modules.get("torch")
    try:
        if torch:
            torch.cuda.synchronize()
    except RuntimeError as error:
        return str(error)
    return ""


class Reporter:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.done = set(orders["done"])
        self.events = Path(orders["events"]).open("a", buffering=1)  # noqa: SIM115 - written until the process ends
        record, places = os.environ["GFXFORGE_LAUNCHES"], orders["counted"]
        self.launches = Launches(record, places, orders["libraries"]) if places else None
        self.reports: list[pytest.TestReport] = []
        self.launch_count = 0
        self.launched: list[str] = []
        self._emit("begin", group=os.getpgrp())
        self._arm()
        if orders.get("seeds"):
            sys.meta_path.insert(0, Seeder())
        if self.launches and orders.get("triton"):
            self.launches.follow_triton()
        sys.meta_path += map(AbsentFinder, orders.get("absent", ()))

    def _emit(self, event: str, **fields: Any) -> None:
        # How far the output and the emulator's records have come, by which each is laid at the right test's door.
        recorded = {file.name: file.stat().st_size for file in os.scandir(self.orders["recording"])}
        marks = {"offset": os.fstat(2).st_size, "recorded": recorded}
        self.events.write(json.dumps({"event": event, **marks, **fields}) + "\n")

    def _arm(self) -> None:
        # This watchdog is a native thread, so it also fires while a kernel holds the GIL.
        faulthandler.dump_traceback_later(self.orders["timeout"], exit=True, file=2)

    def _start(self, name: str) -> None:
        self._emit("start", name=name)
        self._arm()

    def _read_launches(self) -> list[tuple[tuple[str, str], int]]:
        if not self.launches:
            return []
        registered, launched = self.launches.read()
        succeeded = list({kernel for kernel, status in launched if status == 0})
        if registered or succeeded:
            self._emit("kernels", registered=registered, launched=succeeded)
        return launched

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        return os.path.relpath(collection_path, config.rootpath) in self.done or None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._start(collector.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and report.nodeid not in self.done:
            self._emit("result", name=report.nodeid, outcome=report.outcome, message=_message(report))
        self._emit("collected")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self.done]
        self._read_launches()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.reports, self.launch_count, self.launched = [], 0, []
        self._start(nodeid)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        self._read_launches()  # what fixtures launched is not this test's doing
        try:
            yield
        except Exception as failure:
            self._check_device(str(failure))
            raise
        self._check_device()
        if self.launches and not self.launch_count and not item.get_closest_marker("no_kernel"):
            message = "this test launched none of the extension's kernels, so it shows nothing about them"
            if self.orders["without_kernel"] == "fail":
                raise KernelError(message)
            if self.orders["without_kernel"] == "skip":
                pytest.skip(message)

    def _check_device(self, failure: str = "") -> None:
        error = _device_error()
        launched = self._read_launches()
        self.launch_count = len(launched)
        self.launched = list(dict.fromkeys(name for (_, name), _ in launched))
        # Many extensions never look at a launch's status.
        for (_, name), status in launched:
            if status:
                raise KernelError(f"{error or failure}\nthe launch of {name} failed with HIP error {status}".strip())
        if error:
            raise KernelError(error)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        # No progress dots among the output that goes into a failure's message.
        return "", "", ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        worst = max(self.reports, key=lambda report: (report.failed, report.skipped))
        self._emit(
            "result",
            name=nodeid,
            outcome="xfailed" if worst.skipped and hasattr(worst, "wasxfail") else worst.outcome,
            message=_message(worst),
            seconds=round(sum(report.duration for report in self.reports), 3),
            launches=self.launch_count,
            kernels=self.launched if worst.failed else [],
        )
        # After a fault a GPU's context may stay broken, and would fail every later test.
        if not worst.passed and _device_error() and _device_error():
            os._exit(1)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._emit("end")


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        return str(getattr(report, "wasxfail", reason)).removeprefix("Skipped: ")
    summary = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    return f"{summary}\n\n{report.longreprtext}".strip()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    # Launches are counted, and crashes survived, in this one process.
    args += ["--numprocesses=0"] if early_config.pluginmanager.hasplugin("xdist") else []
    orders = json.loads(Path(os.environ["GFXFORGE_ORDERS"]).read_text())
    # Compilers and other children have no use for the interposer, unless a library may run in one.
    if not orders["libraries"]:
        os.environ["LD_PRELOAD"] = orders["preload"]
    faulthandler.enable(file=2)
    early_config.pluginmanager.register(Reporter(orders))
