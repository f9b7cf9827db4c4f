"""An index on loopback, which uv asks before the public one. uv has no setting that routes names one by one."""

import json
import secrets
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from gfxforge.core.errors import GfxforgeError
from gfxforge.net.indexes import IndexFile
from gfxforge.net.urls import split_login

HOST = "127.0.0.1"


class FirstIndex(ThreadingHTTPServer):
    request_queue_size = 128  # uv opens fifty connections at once

    def __init__(self, files: Callable[[str], Sequence[IndexFile] | None]) -> None:
        """`files` gives all that a name may be resolved to, or None to leave it to the public index."""
        super().__init__((HOST, 0), _Handler)
        self.files = files
        self.failures: list[GfxforgeError] = []
        self.key = secrets.token_hex(16)  # a login node has other users
        self.url = f"http://{HOST}:{self.server_port}/{self.key}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """uv drops the requests that it no longer needs, and fails on one that gets no answer."""


class _Handler(BaseHTTPRequestHandler):
    server: FirstIndex

    def do_GET(self) -> None:
        key, _, name = self.path.strip("/").partition("/")
        files: Sequence[IndexFile] | None = None
        try:
            files = self.server.files(name) if secrets.compare_digest(key, self.server.key) else None
        except GfxforgeError as error:
            self.server.failures.append(error)
            files = ()  # uv goes no further than an index that knows the name
        body = json.dumps({"meta": {"api-version": "1.0"}, "name": name, "files": [*map(_entry, files or ())]}).encode()
        self.send_response(404 if files is None else 200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


def _entry(file: IndexFile) -> dict[str, Any]:
    fields = {
        "filename": file.filename,
        "url": split_login(file.url)[0],
        "hashes": {"sha256": file.sha256} if file.sha256 else {},
        "requires-python": file.requires_python,
        "yanked": file.yanked,
        "core-metadata": file.has_metadata,
        "size": file.size,
    }
    return {key: value for key, value in fields.items() if value is not None}
