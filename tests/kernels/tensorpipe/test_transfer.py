"""A GPU buffer through each channel, compared byte for byte."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

TRANSFER = Path(sys.prefix, "bin/tensorpipe-transfer")
# The basic channel stages through 16 pinned slots of 1 MiB: the last size reuses them, and ends in part of one.
SIZES = [0, 1, 2**20, 2**20 + 1, 17 * 2**20 + 12345]


@pytest.fixture(params=SIZES)
def sent(request, tmp_path):
    path = tmp_path / "sent"
    path.write_bytes(random.Random(request.param).randbytes(request.param))
    return path


def same_bytes(first, second):
    return first.read_bytes() == second.read_bytes()


def test_basic_channel_between_two_processes(sent):
    received = sent.with_name("received")
    with subprocess.Popen([TRANSFER, "receive", "127.0.0.1", received], stdout=subprocess.PIPE, text=True) as receiver:
        try:
            url = receiver.stdout.readline().strip()
            assert url.startswith("uv://127.0.0.1:")
            subprocess.run([TRANSFER, "send", url, sent], check=True)
            assert receiver.wait() == 0
        finally:
            receiver.kill()
    assert same_bytes(sent, received)


def test_same_process_channel(sent):
    received = sent.with_name("received")
    subprocess.run([TRANSFER, "same-process", sent, received], check=True)
    assert same_bytes(sent, received)
