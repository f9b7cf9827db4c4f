import shutil

from gfxforge.hipcc import isolation


def test_the_machines_own_toolkits_are_hidden_and_its_other_programs_are_not(tmp_path):
    for name in ("bin/nvcc", "bin/git", "cuda/cuda_runtime.h", "eigen/Core"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    given = {"PATH": f"{tmp_path}/bin", "CPATH": f"{tmp_path}/cuda:{tmp_path}/eigen", "CUDA_HOME": "/x", "MINE": "1"}
    seen = isolation.isolated(given, tmp_path / "links")
    assert shutil.which("git", path=seen["PATH"])
    assert not shutil.which("nvcc", path=seen.pop("PATH"))
    assert seen == {"CPATH": f"{tmp_path}/eigen", "MINE": "1"}
