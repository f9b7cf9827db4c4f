"""Upstream's own tests, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

PROGRAM = Path(sys.prefix, "bin/tensorpipe-hip-test")


def gtest(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        subprocess.run([PROGRAM, f"--gtest_output=json:{report}", *arguments], check=True)
        suites = json.loads(report.read_text())["testsuites"]
    return {f"{suite['name']}.{test['name']}": test for suite in suites for test in suite["testsuite"]}


# The filter leaves out only GoogleTest's complaint that the suite for two GPUs is empty.
@pytest.mark.parametrize("name", gtest("--gtest_list_tests", "--gtest_filter=Cuda*"))
def test_upstream(name):
    result = gtest(f"--gtest_filter={name}")[name]
    assert (result["result"], result.get("failures")) == ("COMPLETED", None)
