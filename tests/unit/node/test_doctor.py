"""Each fault of a node, beside a healthy twin."""

import json
import os

import pytest

from gfxforge import matrix
from gfxforge.core.errors import InputError
from gfxforge.node import doctor
from support.audit_inputs import dist_info, in_site, prefix, problems, put, said
from support.commands import gfxforge, run
from support.nodes import MI210, MI300X, MI325X, MI350X, NODES, RAPHAEL, RX6700, RX7900, STRIX_HALO, node


def torch(version="2.13.0+rocm7.2", hip="'7.2.53211'", cuda="None"):
    text = f"__version__ = '{version}'\ncuda: Optional[str] = {cuda}\nhip: Optional[str] = {hip}\nraise SystemExit\n"
    return in_site({"torch/version.py": text})


@pytest.fixture
def check(tmp_path):
    return lambda root, env=None, **environ: doctor(env, root, {"HOME": str(tmp_path / "home")} | environ)


@pytest.fixture
def root(tmp_path):
    return node(tmp_path / "root", MI300X, MI300X)


@pytest.fixture
def env(tmp_path_factory):
    return lambda *packages, files=None: prefix(tmp_path_factory.mktemp("env"), files or torch(), packages)


def after_fix(diagnosis, environ):
    """The variables of a shell into which the first finding's fix was pasted."""
    lines = run("sh", "-c", f"{diagnosis.findings[0].fix}\nenv", env=environ).stdout.splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines) if key != "HOME"}


def test_a_healthy_node(check, root, env):
    assert check(root).findings == check(root, env("gfx942-1-0", "gfx-stack-rocm72-1-0")).findings == ()


def test_no_driver_and_no_gpu(check, tmp_path):
    assert problems(check(tmp_path)) == ["error no-driver"] and "modprobe" not in said(check(tmp_path), "no-driver")
    put(tmp_path / "sys/bus/pci/devices/0000:05:00.0/vendor", "0x1002\n")
    put(tmp_path / "sys/bus/pci/devices/0000:05:00.0/class", "0x120000\n")
    assert "modprobe amdgpu" in said(check(tmp_path), "no-driver")
    assert problems(check(node(tmp_path))) == ["error no-gpu"]


def test_a_gpu_that_the_driver_does_not_name(check, root):
    put(root / NODES / "2/properties", "simd_count 240\ndrm_render_minor 128\n")
    put(root / NODES / "9/name", "")
    assert problems(check(root)) == ["warning unknown-gpu"] and "2, 9" in said(check(root), "unknown-gpu")


def test_no_kfd_gives_the_container_flags(check, root):
    (root / "dev/kfd").unlink()
    assert problems(check(root)) == ["error no-kfd"]
    assert "--device=/dev/kfd --device=/dev/dri" in said(check(root), "no-kfd")
    assert "apptainer exec --bind /dev/kfd" in said(check(root), "no-kfd")
    assert "--rocm" not in said(check(root), "no-kfd")


def test_missing_render_nodes(check, root):
    (root / "dev/dri/renderD128").unlink()
    assert problems(check(root)) == ["warning no-render-node"]
    put(root / ".dockerenv", "")
    assert problems(check(root)) == []
    (root / "dev/dri/renderD129").unlink()
    assert problems(check(root)) == ["error no-render-node"] and "container" in said(check(root), "no-render-node")


@pytest.mark.parametrize("device", ["dev/dri/renderD128", "dev/kfd"])
def test_a_device_whose_group_the_process_lacks(check, tmp_path, monkeypatch, device):
    root = node(tmp_path / "root", MI300X)
    for name in ("dev/dri/renderD128", "dev/kfd"):
        (root / name).chmod(0o660 if name == device else 0o666)
    status = (root / device).stat()
    put(root / "etc/group", f"render:x:{status.st_gid}:\n")
    # Only root could give the file away, so the process becomes somebody else.
    monkeypatch.setattr(os, "geteuid", lambda: status.st_uid + 1)
    monkeypatch.setattr(os, "getegid", lambda: status.st_gid + 1)
    monkeypatch.setattr(os, "getgroups", list)
    assert problems(check(root)) == ["error device-not-permitted"]
    assert "usermod -aG render" in said(check(root), "device-not-permitted")
    monkeypatch.setattr(os, "getgroups", lambda: [status.st_gid])
    assert check(root).findings == ()


@pytest.mark.parametrize(
    ("gpu", "environ", "expected"),
    [
        (MI210, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["error gfx-override"]),
        (MI210, {"HSA_OVERRIDE_GFX_VERSION": "9.0.10"}, []),
        (MI210, {"HSA_OVERRIDE_GFX_VERSION": "gfx90a"}, ["error gfx-override"]),
        (MI210, {"HSA_OVERRIDE_GFX_VERSION": ""}, ["error gfx-override"]),
        (MI210, {"HSA_OVERRIDE_GFX_VERSION_2": "11.0.0"}, ["error gfx-override"]),
        (MI210, {"HSA_OVERRIDE_GFX_VERSION_3": "11.0.0"}, []),
        (MI350X, {"HSA_OVERRIDE_GFX_VERSION": "9.4.2"}, ["error gfx-override"]),
        (RX6700, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, []),
    ],
)
def test_overrides(check, tmp_path, gpu, environ, expected):
    assert problems(check(node(tmp_path, gpu), **environ)) == expected


def test_masks_that_stack(check, root):
    both = {"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}
    diagnosis = check(root, **both)
    assert problems(diagnosis) == ["error no-visible-gpu"] and "stack" in said(diagnosis, "no-visible-gpu")
    assert [gpu.node for gpu in check(root, **after_fix(diagnosis, both)).visible] == [3]
    assert check(root, ROCR_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="0").findings == ()
    assert problems(check(root, HIP_VISIBLE_DEVICES="")) == ["error no-visible-gpu"]


def test_masks_that_lose_some(check, tmp_path):
    root, both = node(tmp_path, *[MI300X] * 4), {"ROCR_VISIBLE_DEVICES": "1,2", "CUDA_VISIBLE_DEVICES": "1,2"}
    assert problems(check(root, **both)) == ["warning bad-mask"]
    assert [gpu.node for gpu in check(root, **after_fix(check(root, **both), both)).visible] == [3, 4]


def test_an_integrated_gpu_that_comes_first(check, tmp_path, env):
    root, packages = node(tmp_path / "first", RAPHAEL, RX7900), env("gfx1100-1-0")
    diagnosis = check(root, packages)
    assert problems(diagnosis) == ["warning integrated-gpu-first"]
    assert diagnosis.findings[0].fix == "export ROCR_VISIBLE_DEVICES=1"
    assert check(root, packages, **after_fix(diagnosis, {})).findings == ()
    assert check(node(tmp_path / "second", RX7900, RAPHAEL), packages).findings == ()


def test_an_environment_for_another_card(check, tmp_path, env):
    root = node(tmp_path / "one", MI325X)
    diagnosis = check(root, env("gfx950-1-0", "monai-rocm-1.6.2-gfx950_h1_0"))
    assert problems(diagnosis) == ["error wrong-card"]
    assert "has gfx942" in said(diagnosis, "wrong-card") and "(gfx950)" in said(diagnosis, "wrong-card")
    assert check(root, env("gfx942-1-0", "monai-rocm-1.6.2-gfx942_h1_0")).findings == ()
    assert problems(check(node(tmp_path / "two", MI325X, MI210), env("gfx942-1-0"))) == ["warning wrong-card"]


def test_device_packages_add_up(check, root, env):
    def with_devices(*names):
        files = dist_info("torch", requires=['amd-torch-device-gfx1100; extra == "device-gfx1100"'])
        for name in names:
            files |= dist_info(f"amd-torch-device-{name}", files=["data.bin"])
        return problems(check(root, env(files=torch() | in_site(files))))

    assert with_devices() == with_devices("gfx950") == ["error wrong-card"]
    assert with_devices("gfx950", "gfx942") == []


def test_a_pytorch_that_will_not_use_the_gpu(check, root, env, tmp_path):
    assert problems(check(root, env(files=torch("2.13.0+cu128", "None", "'12.8'")))) == ["error cuda-pytorch"]
    for record, expected in ("2.13.0-cuda128_0", ["error cuda-pytorch"]), ("2.13.0-rocm72_0", []):
        assert problems(check(root, env(f"pytorch-{record}", files={"bin/python": ""}))) == expected
    cpu = torch("2.13.0", "None")
    assert problems(check(root, env(files=cpu))) == ["error cpu-pytorch"]
    assert problems(check(root, env("gfx-emulator-1-0", files=cpu))) == ["error emulator-runtime"]
    assert problems(check(root, env(files=torch() | in_site(dist_info("amd-hipcim"))))) == ["error placeholder"]
    assert problems(check(root, root / "dev")) == ["warning not-a-prefix"]


@pytest.mark.parametrize(
    ("driver", "packages", "too_old"),
    [
        ("6.10.5", [], True),
        ("6.12.12", [], False),
        ("6.12.12", ["gfx-stack-rocm100-1-0"], True),
        ("6.14.14", ["gfx-stack-rocm100-1-0"], False),
        (None, ["gfx-stack-rocm100-1-0"], False),
    ],
)
def test_a_driver_too_old_for_the_stack(check, tmp_path, env, driver, packages, too_old):
    assert problems(check(node(tmp_path, MI300X, driver=driver), env(*packages))) == ["error old-driver"] * too_old


def test_a_clusters_rocm_on_the_library_path(check, root, env, tmp_path):
    own = env(files=torch() | in_site({"torch/lib/libamdhip64.so": "", "torch/lib/librocblas.so": ""}))
    old = put(tmp_path / "apps/rocm/6.0.2/lib/libamdhip64.so", "").parent
    mpi = put(tmp_path / "my $(mpi)/libmpi.so", "").parent
    environ = {"LD_LIBRARY_PATH": f"{old}:{mpi}"}
    assert problems(check(root, own, **environ)) == ["error rocm-shadowed"]
    assert problems(check(root, **environ)) == ["warning rocm-shadowed"]
    assert after_fix(check(root, own, **environ), environ)["LD_LIBRARY_PATH"] == str(mpi)
    assert check(root, own, LD_LIBRARY_PATH=f"{mpi}:{next(own.rglob('torch/lib'))}").findings == ()
    assert problems(check(root, own, LD_PRELOAD=f"{old}/libamdhip64.so")) == ["warning rocm-shadowed"]


def test_an_environment_that_counts_on_the_systems_rocm_needs_its_own_version(check, root, env):
    for version in ("6.0.2", "7.2.4"):
        put(root / f"opt/rocm-{version}/lib/libamdhip64.so", "")
    assert problems(check(root, env(), LD_LIBRARY_PATH="/opt/rocm-6.0.2/lib")) == ["warning rocm-shadowed"]
    assert check(root, env(), LD_LIBRARY_PATH="/opt/rocm-7.2.4/lib").findings == ()


def test_apptainers_rocm_flag_is_named(check, root, env):
    environ = {"LD_LIBRARY_PATH": "/.singularity.d/libs", "APPTAINER_CONTAINER": "/images/torch.sif"}
    own = env(files=torch() | in_site({"torch/lib/librocblas.so": "", "torch/lib/libamdhip64.so": ""}))
    (root / ".singularity.d/libs").mkdir(parents=True)
    put(root / "opt/rocm/lib/librocblas.so", "")
    assert check(root, **environ).findings == check(root, own, **environ).findings == ()
    put(root / ".singularity.d/libs/librocblas.so", "")
    for where, severity in (None, "warning"), (env(), "warning"), (own, "error"):
        (finding,) = check(root, where, **environ).findings
        assert (finding.code, finding.severity) == ("rocm-shadowed", severity)
        assert "Apptainer's --rocm" in finding.message and "without --rocm" in finding.fix


@pytest.mark.parametrize("sign", ["dev/cxi0", "sys/class/cxi/cxi0/uevent", "sys/class/net/hsn0/mtu"])
def test_a_job_over_several_slingshot_nodes(check, root, sign):
    job = {"SLURM_JOB_NUM_NODES": "2"}
    assert check(root, **job).findings == ()
    put(root / sign, "")
    assert problems(check(root, **job)) == ["warning slingshot-monitor"]
    assert problems(check(root, SLURM_NNODES="8", FI_MR_CACHE_MONITOR="memhooks")) == ["warning slingshot-monitor"]
    assert check(root, **after_fix(check(root, **job), job)).findings == ()
    assert check(root, FI_MR_CACHE_MONITOR="kdreg2", **job).findings == ()
    assert check(root, SLURM_JOB_NUM_NODES="1").findings == check(root, SLURM_NNODES="many").findings == ()


def test_strix_halo_needs_a_driver_that_states_its_save_area(check, tmp_path):
    assert problems(check(node(tmp_path / "old", STRIX_HALO))) == ["warning old-driver"]
    assert problems(check(node(tmp_path / "new", STRIX_HALO | {"cwsr_size": 19185664}))) == []


def test_the_entry_for_a_card_that_the_matrix_lacks_can_be_pasted(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = node(tmp_path / "root", {"gfx_target_version": 120501, "simd_count": 1024, "lds_size_in_kb": 320})
    (finding,) = check(root).findings
    assert finding.code == "not-in-matrix" and "gfx1251" in finding.message
    put(tmp_path / "matrix.yaml", finding.fix)
    (card,) = matrix.load().select(["gfx1251"], matrix.load().stack())
    assert (card.wavefront, card.lds_bytes, check(root).findings) == (32, 320 * 1024, ())


def test_rocshmem_needs_a_bare_libnuma(check, root, env, tmp_path):
    libraries = in_site({"torch/lib/libtorch_rocshmem.so": "", "torch/lib/libnuma.so.1": ""})
    bare, other = env(files=torch() | libraries), env(files=torch() | libraries)
    assert problems(check(root, bare)) == ["warning libnuma-link"]
    run("sh", "-c", check(root, bare).findings[0].fix)
    assert check(root, bare).findings == check(root, env(files=torch("2.13.0+rocm10.0.0") | libraries)).findings == ()
    assert check(root, other, LD_LIBRARY_PATH=str(put(tmp_path / "numa/libnuma.so", "").parent)).findings == ()
    put(root / "usr/lib64/libnuma.so", "")
    assert check(root, other).findings == ()


def test_miopen_needs_the_cxx_headers_of_the_newest_gcc(check, root, env):
    own = {"lib/gcc/x86_64-conda-linux-gnu/14.4.0/include/c++/type_traits": ""}
    miopen = env(files=torch() | own | in_site({"torch/lib/libMIOpen.so": ""}))
    assert problems(check(root, miopen)) == ["warning miopen-headers"]
    without_root = check(root, miopen).findings[0].fix.splitlines()[-1]
    folders = run("sh", "-c", f"{without_root}\nprintenv CPLUS_INCLUDE_PATH").stdout.strip()
    assert check(root, miopen, CPLUS_INCLUDE_PATH=folders).findings == ()
    put(root / "usr/include/c++/11/type_traits", "")
    put(root / "usr/lib/gcc/x86_64-linux-gnu/11/crtbegin.o", "")
    assert check(root, miopen).findings == ()
    put(root / "usr/lib/gcc/x86_64-linux-gnu/12/crtbegin.o", "")
    assert "libstdc++-12-dev" in said(check(root, miopen), "miopen-headers")


def test_an_unwritable_home(check, root, tmp_path):
    (tmp_path / "home").mkdir(mode=0o555)
    assert problems(check(root)) == ["error miopen-cache-unwritable"]
    assert problems(check(root, MIOPEN_USER_DB_PATH=str(tmp_path))) == ["error miopen-cache-unwritable"]
    assert check(root, **after_fix(check(root), {"TMPDIR": tmp_path})).findings == ()
    assert problems(check(root, HOME="/dev/null")) == ["error miopen-cache-unwritable"]


def test_a_miopen_cache_on_nfs_in_a_job(check, root, tmp_path):
    mounts = (
        f"/dev/sda1 / ext4 rw 0 0\nserver:/h {tmp_path}/home nfs4 rw 0 0\ntmpfs {tmp_path}/home/a\\040b tmpfs rw 0 0\n"
    )
    put(root / "proc/mounts", mounts)
    assert problems(check(root, SLURM_JOB_ID="7")) == ["warning miopen-cache-shared"]
    assert check(root).findings == ()
    for local in ("home/a b", "home2"):
        assert check(root, SLURM_JOB_ID="7", HOME=str(tmp_path / local)).findings == ()


def test_paths_that_are_no_folders(root, tmp_path):
    for arguments in (tmp_path / "none", root), (None, tmp_path / "none"):
        with pytest.raises(InputError, match="not a directory"):
            doctor(*arguments)


def test_the_command(root, tmp_path):
    environ = {"HOME": tmp_path, "PATH": "", "ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"}
    document = json.loads(gfxforge("doctor", "--root", root, "--json", env=environ).stdout)
    assert (document["version"], document["ok"]) == (1, True)
    assert [(gpu["gfx"], gpu["visible"]) for gpu in document["gpus"]] == [("gfx942", False), ("gfx942", True)]
    (root / "dev/kfd").unlink()
    text = gfxforge("doctor", "--root", root, env=environ, status=1).stdout
    assert "as device 0" in text and "error [no-kfd]" in text
