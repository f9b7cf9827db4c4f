import codecs
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gfxforge.core.errors import InputError
from gfxforge.filter import load_rules, read_dependencies
from support.commands import gfxforge

AMD = "--extra-index-url https://pypi.amd.com/rocm-7.2.0/simple/\n"
PYTORCH = "--extra-index-url https://download.pytorch.org/whl/rocm7.2\n"
HASH = "--hash=sha256:" + "0" * 64

UNTOUCHED = [
    "",
    "   ",
    "# nvidia-ml-py \\",
    "Pillow  >=  9 , != 9.1   # cupy-cuda12x",
    "\tscipy[test] ; python_version >= '3.9'",
    f"numpy==2.0 \\\n    {HASH} \\\n    {HASH}\n    # via monai",
    "-e git+https://example.invalid/a.git@v1#egg=a",
    "-e .[dev]",
    "-e nni",
    "numpy==${NUMPY_VERSION}",
    "./wheels/a-1.0-py3-none-any.whl",
    "a @ https://example.invalid/a.zip#sha256=00 ; os_name == 'posix'",
    "--index-url https://${TOKEN}@example.invalid/simple",
    "--no-binary :all:",
    "--pre",
    "-f ./wheels",
    "torch>=2.4",
    "torch==2.13.0+rocm7.2",
    "# Grüße, \u2028 and \x0c",
]
LOOK_ALIKES = [
    *("triton", "tritonclient[http]", "cupy", "cupy-rocm-7-0", "onnxruntime", "onnxruntime-migraphx", "nvtx"),
    *("torch-scatter", "pytorch-ignite", "barracuda", "cucumber", "curio", "nnunetv2", "nnictl-x", "bitsandbytes"),
]
CUDA_ONLY = [
    *("nvidia-ml-py", "NVIDIA_ML.Py>=12", "nni; os_name == 'posix'", "polygraphy", "onnx_graphsurgeon", "pycuda"),
    *("nvidia-nvimgcodec-cu12", "nvidia-cudnn-cu12==9.1.0.70", "cudf-cu13", "tensorrt", "jax-cuda12-plugin"),
    f"nvidia-cublas-cu12==12.1 \\\n  {HASH} \\\n  {HASH}",
    "nvidia-\\\nml-py  # split",
    "-e git+https://example.invalid/x.git#egg=pycuda",
    "-e pycuda @ git+https://example.invalid/x.git",
    "https://example.invalid/tensorrt_libs-10.0-py3-none-any.whl",
    "--extra-index-url https://pypi.nvidia.com",
]


@pytest.mark.parametrize("line", UNTOUCHED + LOOK_ALIKES)
def test_what_works_on_amd_stays(filtered, line):
    assert filtered(f"{line}\nnni\n{line}")[0] == f"{line}\n{line}"


@pytest.mark.parametrize("line", CUDA_ONLY)
def test_what_is_cuda_only_goes_with_a_reason(filtered, line):
    text, found = filtered(f"a\n{line}\nb\n")
    assert text == "a\nb\n"
    assert [(change.origin, change.new) for change in found.changes] == [("requirements.txt:2", None)]
    assert found.changes[0].reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("CuCIM_cu12>=24 ; os_name == 'posix'  # slides", f"amd-hipcim==25.10.0; os_name == 'posix'  # slides\n{AMD}"),
        ("  cupy-cuda13x!=14.1.0", f"  amd-cupy==13.5.1\n{AMD}"),
        ("torch==2.5.1+cu121", f"torch==2.13.0+rocm7.2\n{PYTORCH}"),
        ("torchvision===0.20.1+CPU", f"torchvision==0.28.0+rocm7.2\n{PYTORCH}"),
        (
            "https://example.invalid/torch-2.5.1%2Bcu121-cp312-cp312-linux_x86_64.whl",
            f"torch==2.13.0+rocm7.2\n{PYTORCH}",
        ),
        (
            "torch @ https://example.invalid/cu121/torch-2.5.1-cp312-cp312-linux.whl",
            f"torch==2.13.0+rocm7.2\n{PYTORCH}",
        ),
        (
            "--extra-index-url=https://download.pytorch.org/whl/cu121\ntorch==2.5+cu121",
            f"{PYTORCH}torch==2.13.0+rocm7.2\n",
        ),
        (f"faiss-gpu[cuda]==1.7.2 {HASH}", "faiss-cpu\n"),
        ("torch-scatter==2.1.2+pt25cu121", "torch-scatter==2.1.2\n"),
        (f"jax[CUDA12_pip,k8s]==0.4 {HASH}", f"jax[k8s]==0.4 {HASH}\n"),
        ("monai[nibabel, cucim]", "monai[nibabel]\n"),
    ],
)
def test_replacements(filtered, old, new):
    assert filtered(f"{old}\n")[0] == new


def test_rules_go_by_architecture_and_stack(filtered):
    text, found = filtered("cucim-cu13\n", gfx="gfx90a")
    assert text == ""
    assert "hipCIM has no build for gfx90a (it has gfx942, gfx950)" in found.changes[0].reason
    assert filtered("amd-hipcim\n", gfx="gfx1100")[0] == ""
    text, _ = filtered("torch==2.5+cu121\ncucim-cu13", gfx="gfx950", stack="rocm100")
    assert text.splitlines()[:2] == ["torch[device-gfx950]==2.13.0+rocm10.0.0", "amd-hipcim==26.6.0"]


def test_a_replacement_loses_its_hashes_and_says_so(filtered):
    text, found = filtered(f"cupy-cuda12x==13.0 \\\n  {HASH}\n")
    assert text == f"amd-cupy==13.5.1\n{AMD}"
    assert "no hash is known for amd-cupy" in found.warnings[0]


def test_a_projects_rules_come_first(filtered, stacks):
    Path("envs").mkdir()
    Path("envs/rules.yaml").write_text(
        "version: 1\npackages:\n"
        "- {pypi: [nni], action: keep, reason: patched}\n"
        "- {pypi: [Wave_64*], only: [gfx1100], action: drop, reason: 64 lanes}\n"
        "- {conda: [odd], when: cuda-build, action: keep, reason: misnamed}\n"
    )
    assert filtered("nni\nwave-64\npynvml\n")[0] == "nni\nwave-64\n"
    assert filtered("nni\nwave-64\npynvml\n", gfx="gfx1100")[0] == "nni\n"
    rules = load_rules(stacks["rocm72"])
    assert [rules.cuda_build(name, "conda", "1", "cuda12_0") for name in ("odd", "other")] == [False, True]


@pytest.mark.parametrize(
    ("build", "cuda"),
    [("cuda129_mkl_py312_0", True), ("py310cuda112h1_0", True), ("cpu_mkl_0", False), ("nocuda_h1_0", False)],
)
def test_cuda_builds_are_told_by_their_build_string(stacks, build, cuda):
    assert load_rules(stacks["rocm72"]).cuda_build("pytorch", "conda", "2.13.0", build) == cuda


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_encodings_and_line_ends(filtered, bom, encoding, newline):
    old, new = f"nni\na \\\n {HASH}\ncupy-cuda12x # é\n", f"a \\\n {HASH}\namd-cupy==13.5.1 # é\n{AMD}"
    assert filtered(bom + old.replace("\n", newline).encode(encoding))[0] == new.replace("\n", newline)


def test_an_include_is_written_out_only_if_it_needs_changes(filtered):
    Path("sub").mkdir()
    Path("sub/clean.txt").write_text("a\n")
    Path("sub/gpu.txt").write_text("# gpu\nnni\nb\n-r clean.txt\n")
    Path("pins.txt").write_text("a<2\npynvml==11\ncupy-cuda12x==13\n")
    text, found = filtered("-r sub/clean.txt\n--requirement=sub/gpu.txt\n-cpins.txt\n")
    assert text == "-r sub/clean.txt\n# gpu\nb\n--requirement sub/clean.txt\n-cpins.txt\n"
    assert [change.origin for change in found.changes] == ["sub/gpu.txt:2", "pins.txt:2", "pins.txt:3"]
    assert "pins.txt needs the changes" in found.warnings[0]
    assert [[entry.text for entry in entries] for entries in (found.pypi, found.constraints)] == [
        ["a", "b", "a"],
        ["a<2"],
    ]
    assert found.conda == []


def test_what_is_listed_for_a_lock(stacks, tmp_path):
    Path("r.txt").write_text(
        "-i https://example.invalid/simple\n--extra-index-url https://download.pytorch.org/whl/rocm7.2\n-f wheels\n"
        f"timm==1.0 {HASH}\n-e ./mine\ncucim-cu13\ncupy-cuda12x; python_version < '3'\n"
    )
    found = read_dependencies(Path("r.txt"), load_rules(stacks["rocm72"], ["gfx942"]))
    assert [(entry.name, entry.url, entry.editable, entry.hashes) for entry in found.pypi] == [
        ("timm", None, False, ("sha256:" + "0" * 64,)),
        (None, "./mine", True, ()),
    ]
    assert [entry.text for entry in found.conda] == ["hipcim"]
    assert found.index_url == "https://example.invalid/simple" and not found.index_urls
    assert found.find_links == [str(tmp_path / "wheels")]


def test_a_file_included_by_url_is_not_passed_over_in_silence(filtered, stacks):
    assert "was not read" in filtered("-r https://example.invalid/r.txt\n")[1].warnings[0]
    with pytest.raises(InputError, match="cannot be listed"):
        read_dependencies(Path("requirements.txt"), load_rules(stacks["rocm72"]))


@pytest.mark.parametrize(
    "line",
    [
        *(
            "numpy=1.2",
            "--pre nni",
            "a b",
            "a==1; bad",
            "--frobnicate",
            "-r",
            "-r 'open",
            HASH,
            "a --hash=md5:00",
            "-r absent.txt",
        ),
        *("n\0u\0m\0", "numpy\u00a0>=1", "a; " + "(" * 500, "<<<<<<< HEAD"),
    ],
)
def test_a_malformed_line_gets_its_file_and_number(filtered, line):
    Path("inner.txt").write_text(f"a \\\n  >=1\n{line}\n")
    with pytest.raises(InputError, match=r"^inner\.txt:3: ") as caught:
        filtered("-r inner.txt\n")
    assert caught.value.fix


def test_cycles_and_limits(filtered):
    Path("a.txt").write_text("x\n-c ./sub/../requirements.txt\n")
    Path("sub").mkdir()
    with pytest.raises(InputError, match=r"^a\.txt:2: include cycle: requirements\.txt -> a\.txt -> "):
        filtered("-r a.txt\n")
    for depth in range(40):
        Path(f"{depth}.txt").write_text(f"-r {depth + 1}.txt\n" * 2)
    Path("40.txt").touch()
    for first in (0, 20):
        with pytest.raises(InputError, match="limits of 32 deep and 1000 in all"):
            filtered(f"-r {first}.txt\n")


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(UNTOUCHED + LOOK_ALIKES + CUDA_ONLY), max_size=12), st.sampled_from(["\n", "\r\n"]))
def test_exactly_the_cuda_lines_go(filtered, lines, newline):
    def joined(chosen):
        return "".join(f"{line}\n" for line in chosen).replace("\n", newline)

    assert filtered(joined(lines))[0] == joined(line for line in lines if line not in CUDA_ONLY)


def test_the_command():
    Path("r.txt").write_text("é-not-a-name\n")
    assert gfxforge("filter", "r.txt", status=2).stderr.startswith("error: r.txt:1: ")
    Path("r.txt").write_text("# é\ncucim-cu12\n-i https://me:secret@example.invalid/cu121\n", encoding="utf-16")
    done = gfxforge("filter", "r.txt", "--gfx", "MI210", env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout == "# é\n"
    assert "r.txt:2: dropped cucim-cu12" in done.stderr
    assert "secret" not in done.stderr


@pytest.mark.parametrize("index", [PYTORCH, PYTORCH.replace("rocm7.2", "cu128")])
def test_torch_beside_a_rocm_index_is_pinned_as_pip_would_take_pypis_newer_one(filtered, index):
    pinned = f"torch==2.13.0+rocm7.2\n{PYTORCH}"
    assert filtered(f"torch\n{index}")[0] == filtered(pinned)[0] == pinned
    assert filtered(f"torch\n{index.replace('extra-', '')}")[0].startswith("torch\n")
