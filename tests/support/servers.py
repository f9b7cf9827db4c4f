"""HTTP servers on loopback."""

import functools
import http.server
import threading
from contextlib import contextmanager


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serve(handler):
    """Yields the URL of a server that answers with `handler`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serve_folder(folder):
    return serve(functools.partial(QuietFiles, directory=str(folder)))
