"""Several cards and graphs, in our HIP runtime and in AMD's, through a program that hipcc built."""

import random
import re
from functools import cache
from types import SimpleNamespace

import pytest

from gfxforge.node.masks import CUDA, HIP, ROCR, apply_masks
from gfxforge.validate import amd_runtime, interposer
from support.commands import run

ours_alone = pytest.mark.parametrize("hip", [amd_runtime.OURS])
amds_variables = cache(amd_runtime.variables)


@pytest.fixture(params=[amd_runtime.OURS, pytest.param(amd_runtime.AMD, marks=pytest.mark.full)])
def hip(request):
    return request.param


@pytest.fixture
def cards(cards_program, toolkit_prefix, hip):
    runtime = amds_variables(toolkit_prefix) if hip == amd_runtime.AMD else {}

    def run_case(*arguments, status=0, env=None, **settings):
        chosen = {"gfx": "gfx942", "devices": 2} | settings
        variables = {f"GFXFORGE_EMULATOR_{name.upper()}": value for name, value in chosen.items()}
        return run(cards_program, *arguments, env=runtime | variables | (env or {}), status=status, timeout=600)

    return run_case


@pytest.mark.parametrize("sanitize", [0, 1])
@pytest.mark.parametrize("case", ["separate", "peers", "replay", "by_hand", "volumes", "user_objects"])
def test_the_api(cards, case, sanitize):
    assert cards(case, sanitize=sanitize).stderr == ""


@ours_alone
@pytest.mark.parametrize("sanitize", [0, 1])
def test_what_a_capture_forbids(cards, sanitize):
    assert cards("forbidden", sanitize=sanitize).stderr == ""


@pytest.mark.parametrize("value", ["0", "9", "two"])
def test_a_bad_number_of_cards_stops_the_program(cards, value):
    assert f'DEVICES is "{value}"; set it to a number from 1 to 8' in cards("visible", devices=value, status=2).stderr


def test_masks_choose_the_cards_that_doctor_says(cards):
    gpus = [SimpleNamespace(uuid=uuid) for uuid in cards("visible", devices=8).stdout.split()]
    assert len({gpu.uuid for gpu in gpus}) == 8
    odd = ["8", "-1", "", " 1", "02", "0x3", "+4", "x", "GPU-", "GPU-e", "GPU-e2", "gpu-E5", gpus[6].uuid]
    chance = random.Random(0)
    for _ in range(60):
        items = {name: chance.choices([*"001122334567"] * 3 + odd, k=chance.randrange(6)) for name in (ROCR, HIP, CUDA)}
        masks = {name: ",".join(items[name]) for name in chance.sample(sorted(items), chance.randint(1, 2))}
        expected = [gpu.uuid for gpu in apply_masks(gpus, masks)[-1].kept]
        assert cards("visible", devices=8, env=masks).stdout.split() == expected, masks


@pytest.mark.parametrize("how", ["plainly", "wrong_way", "variable", "pool"])
def test_touching_another_cards_memory_is_a_fault_that_names_both(cards, how):
    stderr = cards("trespass", how, status=1).stderr
    assert re.search(r"bad-access: .*twice.* on device 1, but the kernel runs on device 0", stderr, re.DOTALL)


def test_the_fault_numbers_the_cards_as_the_program_does(cards):
    stderr = cards("trespass", "plainly", devices=4, env={ROCR: "3,0,2", HIP: "2,1"}, status=1).stderr
    assert "on device 1, but the kernel runs on device 0" in stderr


@pytest.mark.parametrize(
    ("how", "message"),
    [("stream", "its stream is on device 1, but device 0 is current"), ("disabled", "has no access to it")],
)
def test_ours_refuses_what_amds_lets_pass(cards, hip, how, message):
    ours = hip == amd_runtime.OURS
    assert (message in cards("trespass", how, status=int(ours)).stderr) == ours


def test_with_its_card_current_the_launch_is_healthy(cards):
    assert cards("trespass", "guarded").stderr == ""


@ours_alone
@pytest.mark.parametrize(
    ("case", "how", "races"),
    [
        ("order", "nothing", True),
        ("order", "wrong_card", True),
        ("order", "right_card", False),
        ("order", "event", False),
        ("replay", "racing", True),
    ],
)
def test_the_sanitizer_orders_cards_and_the_branches_of_a_graph(cards, case, how, races):
    assert ("stream-race" in cards(case, how, sanitize=1, status=None).stderr) == races


def test_a_kernel_in_a_graph_counts_each_time_that_it_runs(cards, toolkit_prefix, tmp_path):
    record = tmp_path / "launches"
    record.touch()
    cards("one_of_two_graphs", env={"LD_PRELOAD": interposer.build(toolkit_prefix), "GFXFORGE_LAUNCHES": record})
    lines = [line.split() for line in record.read_text().splitlines()]
    names = {words[1]: words[2] for words in lines if words[0] == "kernel"}
    assert [names[words[1]] for words in lines if words[0] == "launch"] == ["_Z3addPii"] * 2
