"""The topology, the masks and `--gfx auto`."""

import errno

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gfxforge.core.errors import InputError
from gfxforge.matrix import Target
from gfxforge.node import detect_target, doctor, topology, visible_gpus
from support.audit_inputs import problems, put
from support.nodes import MI210, MI300X, MI300X_CPX, MI350X, NODES, RAPHAEL, RX6700, RX7900, node

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
IDS = (0xAAAA000000000001, 0xAAAA000000000002, 0x00BB000000000003, 0)


@pytest.fixture
def four(tmp_path):
    return node(tmp_path, *(MI300X | {"unique_id": device} for device in IDS))


def test_architectures_in_the_order_of_the_nodes_numbers(tmp_path):
    root = node(tmp_path, MI210, MI300X, MI350X, RX7900, cpus=8)
    assert [(gpu.node, gpu.name, gpu.compute_units) for gpu in visible_gpus(root, {})] == [
        (8, "gfx90a", 104),
        (9, "gfx942", 304),
        (10, "gfx950", 256),
        (11, "gfx1100", 96),
    ]


def test_partitions_share_an_id_or_else_a_bus_address(tmp_path):
    by_id = [MI300X_CPX | {"unique_id": 7}] * 8
    by_address = [MI300X_CPX | {"unique_id": 0, "location_id": 0x8500 + n} for n in range(2)]
    root = node(tmp_path, *by_id, *by_address, MI300X | {"unique_id": 0}, MI300X | {"unique_id": 0})
    assert [gpu.partitions for gpu in visible_gpus(root, {})] == [8] * 8 + [2, 2, 1, 1]


@pytest.mark.parametrize(
    ("masks", "left"),
    [
        ({}, [0, 1, 2, 3]),
        ({"ROCR": "3,1"}, [3, 1]),
        ({"ROCR": "1,2,3", "HIP": "2,0"}, [3, 1]),
        ({"ROCR": "1,2,3", "CUDA": "1"}, [2]),
        ({"HIP": "1", "CUDA": "2"}, [1]),
        ({"HIP": "", "CUDA": "2"}, []),
        ({"ROCR": ""}, []),
        ({"ROCR": "0,9,1"}, [0]),
        ({"HIP": "0,-1,1"}, [0]),
        ({"CUDA": "NoDevFiles"}, []),
        ({"ROCR": " 2 , 1"}, [2, 1]),
        ({"HIP": "2, 1"}, [2]),
        ({"ROCR": "1,1,2"}, [1]),
        ({"HIP": "1,1,2"}, [1, 2]),
        ({"ROCR": "01,0x2,"}, [1, 2]),
        ({"HIP": "01"}, []),
        ({"ROCR": "GPU-00bb000000000003,0"}, [2, 0]),
        ({"HIP": "GPU-aaaa000000000002"}, [1]),
        ({"ROCR": "gpu-00BB"}, [2]),
        ({"ROCR": "GPU-aaaa,2"}, []),
        ({"ROCR": "GPU-0000000000000000"}, []),
    ],
    ids=str,
)
def test_masks(four, masks, left):
    environ = {f"{name}_VISIBLE_DEVICES": value for name, value in masks.items()} | {"GPU_DEVICE_ORDINAL": "0"}
    assert [gpu.node - 2 for gpu in visible_gpus(four, environ)] == left


def test_masks_number_what_the_cgroup_and_the_container_leave(four, monkeypatch, tmp_path):
    denied, read = {"2"}, topology.read_small

    # Only a cgroup can make a read fail for root too.
    def read_small(path):
        if path.parent.name in denied:
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return read(path)

    monkeypatch.setattr(topology, "read_small", read_small)
    home = {"HOME": str(tmp_path)}
    assert doctor(None, four, home).findings == ()
    assert [gpu["visible"] for gpu in doctor(None, four, home).to_json()["gpus"]] == [False, True, True, True]
    (four / "dev/dri/renderD129").unlink()
    assert [gpu.node for gpu in visible_gpus(four, {"ROCR_VISIBLE_DEVICES": "0"})] == [4]
    denied.update("345")
    assert problems(doctor(None, four, home)) == ["error gpus-denied"]


def test_auto(tmp_path):
    assert detect_target(node(tmp_path / "alike", MI300X, MI300X), {}) == Target("gfx942")
    mixed = node(tmp_path / "mixed", RAPHAEL, RX7900)
    with pytest.raises(InputError, match="several kinds") as caught:
        detect_target(mixed, {})
    assert "--gfx gfx1036 or --gfx gfx1100" in caught.value.fix
    assert detect_target(mixed, {"HIP_VISIBLE_DEVICES": "1"}) == Target("gfx1100")
    for root, environ in (tmp_path, {}), (mixed, {"ROCR_VISIBLE_DEVICES": ""}):
        with pytest.raises(InputError, match="no AMD GPU"):
            detect_target(root, environ)


def test_auto_follows_only_an_override_that_can_work(tmp_path):
    override = {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    assert detect_target(node(tmp_path / "radeon", RX6700), override) == Target("gfx1030")
    assert detect_target(node(tmp_path / "instinct", MI210), override) == Target("gfx90a")


def test_a_copied_topology_reads_like_a_clean_one(tmp_path):
    put(tmp_path / NODES / "0/properties", "\ufeffsimd_count 416\r\n\r\nnew_key 1 2\r\ngfx_target_version 90010 \r\n")
    put(tmp_path / NODES / "notes.txt", "")
    assert [gpu.name for gpu in visible_gpus(tmp_path, {})] == ["gfx90a"]


lines = st.tuples(st.sampled_from([*MI210, "unique_id", "location_id", "simd_per_cu"]), st.integers() | st.text())


@seeded
@given(properties=st.lists(lines), junk=st.binary())
def test_any_properties(tmp_path, properties, junk):
    put(tmp_path / NODES / "0/properties", "".join(f"{key} {value}\n" for key, value in properties).encode() + junk)
    diagnosis = doctor(None, tmp_path, {"HOME": str(tmp_path)})
    assert len(diagnosis.gpus) <= 1 and not diagnosis.ok


mask = st.lists(st.sampled_from(["0", "1", "3", " 2", "", "GPU-", "GPU-00bb", "²"]) | st.text(max_size=4)).map(",".join)


@seeded
@given(first=mask, second=mask)
def test_a_mask_only_ever_removes(four, first, second):
    rocr = {"ROCR_VISIBLE_DEVICES": first}
    left = visible_gpus(four, rocr | {"HIP_VISIBLE_DEVICES": second})
    assert len(set(left)) == len(left) and set(left) <= set(visible_gpus(four, rocr))
