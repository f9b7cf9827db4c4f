from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gfxforge.hipcc import arguments, depfiles, link
from gfxforge.hipcc.programs import DriverError
from gfxforge.hipcc.toolkit import Toolkit
from gfxforge.hipcc.workspace import Workspace


def test_a_line_from_pytorch_is_taken_apart():
    line = "-MMD -MF a.d -Iinc -c a.hip -o a.o -D NAME=b.cu --offload-arch=gfx942,gfx90a -Xclang -own -fno-gpu-rdc"
    parsed = arguments.parse(line.split())
    assert (parsed.sources, parsed.output, parsed.depfile) == (["a.hip"], "a.o", "a.d")
    assert parsed.architectures == ["gfx942", "gfx90a"]
    assert parsed.flags == ["-I", str(Path.cwd() / "inc"), "-D", "NAME=b.cu", "-Xclang", "-own", "-fno-gpu-rdc"]
    assert parsed.makes_one_object


@pytest.mark.parametrize("line", ["a.hip", "-c a.hip b.hip", "-c a.hip -fgpu-rdc", "-c a.hip @more", "-c -S a.hip"])
def test_anything_but_one_plain_object_goes_to_the_compiler_whole(line):
    assert not arguments.parse(line.split()).makes_one_object


def test_a_missing_value_is_named():
    with pytest.raises(DriverError, match="-o needs a value"):
        arguments.parse(["-c", "a.hip", "-o"])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("ab/.# $-", min_size=1), unique=True))
def test_a_depfile_keeps_any_file_name(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.d"
    depfiles.write(path, "out put.o", names)
    assert depfiles.read(path) == names


def test_the_workspace_hides_where_the_build_runs(tmp_path):
    workspace = Workspace.create(tmp_path, Path("/b/work"), Path("/b/work/env"), 1)
    command = ["/b/work/env/bin/cc", "--sysroot=/b/work/env/s", "/b/work/a.cu", "/b/worker/b.h", "-DDATA=/b/work/d"]
    assert workspace.neutral(command) == ["prefix/bin/cc", "--sysroot=prefix/s", "src/a.cu", *command[3:]]
    assert workspace.actual(["prefix/include/a.h", "/c/d.h"]) == ["/b/work/env/include/a.h", "/c/d.h"]


@pytest.mark.parametrize(("module", "up"), [("_C.so", ""), ("a/_C.so", "../"), ("a/lib/b/_C.so", "../../../")])
def test_the_run_path_follows_the_depth_of_the_module(module, up):
    output = Path("build/lib.linux-x86_64-cpython-312", module)
    command = link.extension_command(Toolkit(Path("/p")), ["-shared", "-Wl,-rpath,/p/lib"], output)
    (run_path,) = [word for word in command if "-rpath" in word]
    assert run_path.startswith(f"-Wl,-rpath,$ORIGIN/{up}torch/lib:")
