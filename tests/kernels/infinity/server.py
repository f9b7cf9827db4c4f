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
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import pytest


@dataclass
class Server:
    port: int
    models: dict
    questions: TextIO
    answers: TextIO

    def _post(self, path, **request):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", path, json.dumps(request), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            body = response.read()
        assert response.status == 200, body
        return json.loads(body)

    def embed(self, texts):
        found = self._post("/embeddings", model="embedder", input=texts)["data"]
        return [item["embedding"] for item in sorted(found, key=itemgetter("index"))]

    def rerank(self, query, texts):
        found = self._post("/rerank", model="reranker", query=query, documents=texts)["results"]
        return [item["relevance_score"] for item in sorted(found, key=itemgetter("index"))]

    def classify(self, texts):
        found = self._post("/classify", model="classifier", input=texts)["data"]
        return [{item["label"]: item["score"] for item in scores} for scores in found]

    def state(self):
        print(file=self.questions, flush=True)
        return json.loads(self.answers.readline())


@contextmanager
def serving(folder, engine, models):
    """`models` are by the name that they are served under. The runner's timeout ends a server that never comes up."""
    log, (reading, writing) = folder / "server.log", os.pipe()
    command = [sys.executable, Path(__file__).with_name("serve.py"), str(writing), "v2", "--engine", engine]
    for name, model in models.items():
        command += ["--model-id", model, "--served-model-name", name]
    command += ["--host", "127.0.0.1", "--port", "0", "--no-model-warmup", "--dtype", "float32"]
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
            yield Server(int(ready[1]), models, process.stdin, answers)
        finally:
            process.kill()
            process.wait()
