"""A real Infinity server on loopback."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import TextIO

import pytest


@dataclass
class Server:
    port: int
    questions: TextIO
    answers: TextIO

    def embed(self, texts):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", "/embeddings", json.dumps({"input": texts}), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            body = response.read()
        assert response.status == 200, body
        return [item["embedding"] for item in sorted(json.loads(body)["data"], key=lambda item: item["index"])]

    def state(self):
        print(file=self.questions, flush=True)
        return json.loads(self.answers.readline())


@contextmanager
def serving(folder, *options):
    """The runner's timeout ends a server that never comes up."""
    log, (reading, writing) = folder / "server.log", os.pipe()
    command = [sys.executable, Path(__file__).with_name("serve.py"), str(writing), "v2", *options]
    command += ["--host", "127.0.0.1", "--port", "0", "--no-model-warmup"]
    # The server's Python sets the env's own defaults again, and those are what is tested.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("INFINITY_")}
    variables |= {"DO_NOT_TRACK": "1", "INFINITY_HOME": str(folder), "ORT_DISABLE_TELEMETRY": "1"}
    with log.open("w") as output, os.fdopen(reading) as answers:
        process = subprocess.Popen(
            command, env=variables, stdin=subprocess.PIPE, stdout=output, stderr=output, pass_fds=[writing], text=True
        )
        os.close(writing)
        try:
            while not (ready := re.search(r"Uvicorn running on http://127\.0\.0\.1:(\d+)", log.read_text())):
                if process.poll() is not None:
                    causes = re.findall(r"^\w+Error: .*", log.read_text(), re.MULTILINE)
                    pytest.fail(f"the server did not start. {''.join(causes[-1:])}\n{log.read_text()[-4000:]}", False)
                time.sleep(0.2)
            yield Server(int(ready[1]), process.stdin, answers)
        finally:
            process.kill()
            process.wait()
