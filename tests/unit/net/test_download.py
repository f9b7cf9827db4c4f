import base64
import gzip
import hashlib
import http.server
import logging
import os
import shutil
import ssl
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from gfxforge.core.errors import InputError
from gfxforge.core.progress import log
from gfxforge.net import download
from gfxforge.net.download import HashMismatchError, NotFoundError, UnreachableError
from gfxforge.net.urls import redact
from support.commands import run
from support.servers import QuietFiles, serve

BODY = bytes(range(256)) * 400
SHA256 = hashlib.sha256(BODY).hexdigest()
TARGET = Path("out/file")


def answer(status=200, body=BODY, sent=None, **headers):
    """`sent` cuts the body short."""

    def reply(handler):
        handler.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body[:sent])

    return reply


@contextmanager
def scripted(*replies):
    """Yields a server's URL and the requests that it gets. The last reply is repeated."""
    requests = []

    class Handler(QuietFiles):
        def do_GET(self):
            requests.append(self)
            replies[min(len(requests), len(replies)) - 1](self)

    with serve(Handler) as url:
        yield url, requests


def fetched(url, sha256=SHA256):
    return download.fetch(url, TARGET, sha256).read_bytes()


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def test_faults_that_pass_are_retried_with_back_off(waits):
    with scripted(answer(429), answer(500), lambda _: None, answer(503), answer()) as (url, _):
        assert fetched(url) == BODY
    assert waits == [0.5, 1, 2, 4]


def test_retry_after_is_obeyed_up_to_a_limit(waits):
    with scripted(answer(429, Retry_After=7), answer(503, Retry_After=86400), answer()) as (url, _):
        assert download.read(url) == BODY
    assert waits == [7, download.LONGEST_WAIT_SECONDS]


def test_a_timeout_is_retried(monkeypatch, waits):
    monkeypatch.setenv("PIP_TIMEOUT", "0.2")
    finished = threading.Event()
    with scripted(lambda _: finished.wait(30), answer()) as (url, _):
        assert fetched(url) == BODY
        finished.set()
    assert waits


@pytest.mark.parametrize(
    ("status", "error", "tries"), [(404, NotFoundError, 1), (403, UnreachableError, 1), (502, UnreachableError, 5)]
)
def test_giving_up(status, error, tries):
    with scripted(answer(status)) as (url, requests), pytest.raises(error, match=f"HTTP {status}"):
        fetched(url)
    assert len(requests) == tries


@pytest.mark.parametrize(
    ("reply", "sha256", "error"),
    [(answer(sent=1000), None, UnreachableError), (answer(body=b"corrupt"), SHA256, HashMismatchError)],
)
def test_a_cut_or_corrupt_file_is_never_kept(reply, sha256, error):
    with scripted(reply) as (url, _), pytest.raises(error):
        fetched(url, sha256)
    assert list(TARGET.parent.iterdir()) == []


def test_a_damaged_copy_is_fetched_again_and_a_whole_one_is_not():
    with scripted(answer()) as (url, requests):
        fetched(url)
        fetched(url)
        TARGET.write_bytes(BODY[:-1])
        assert fetched(url) == BODY
    assert len(requests) == 2


def test_a_download_goes_on_from_each_cut():
    size = len(BODY)
    starts = range(10_000, size, 10_000)
    parts = [answer(206, BODY[at:], 10_000, Content_Range=f"bytes {at}-{size - 1}/{size}") for at in starts]
    with scripted(answer(sent=10_000, ETag='"v1"'), *parts) as (url, requests):
        assert fetched(url, None) == BODY
    assert [(request.headers["Range"], request.headers["If-Range"]) for request in requests[1:]] == [
        (f"bytes={at}-", '"v1"') for at in starts
    ]


@pytest.mark.parametrize("second", [answer(), answer(206, BODY[5:], Content_Range="bytes 5-9/10"), answer(416)])
def test_a_server_that_cannot_resume_sends_it_all_again(second):
    with scripted(answer(body=b"x" * 2000, sent=1000, ETag='"old"'), second, answer()) as (url, _):
        assert fetched(url, None) == BODY


def test_an_archive_labelled_as_encoded_keeps_its_bytes():
    packed = gzip.compress(BODY)
    with scripted(answer(body=packed, Content_Encoding="gzip")) as (url, _):
        assert fetched(url, None) == packed
        assert download.read(url) == BODY


def test_a_page_has_a_size_limit(monkeypatch):
    monkeypatch.setattr(download, "MAX_PAGE_BYTES", 1000)
    with scripted(answer()) as (url, _), pytest.raises(UnreachableError, match="larger than the limit"):
        download.read(url)


@pytest.mark.parametrize("variable", ["http_proxy", "PIP_PROXY"])
def test_a_proxy_is_used(monkeypatch, variable):
    with scripted(answer(404)) as (origin, _), scripted(answer()) as (proxy, requests):
        monkeypatch.setenv(variable, proxy.replace("://", "://me:secret@"))
        assert fetched(f"{origin}/file") == BODY
    assert (requests[0].path, requests[0].headers["Proxy-Authorization"]) == (f"{origin}/file", basic("me:secret"))


def test_no_proxy_is_obeyed(monkeypatch):
    with scripted(answer()) as (origin, _), scripted(answer(404)) as (proxy, _):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert fetched(origin) == BODY


def test_a_private_authority_is_trusted_once_it_is_named(monkeypatch, tmp_path):
    openssl = shutil.which("openssl", path=f"{Path(sys.executable).parent}:{os.defpath}")
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(openssl, "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", "ca.pem", *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")

    class Handler(QuietFiles):
        do_GET = answer()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        with pytest.raises(UnreachableError) as caught:
            download.read(url)
        assert "SSL_CERT_FILE" in caught.value.fix
        Path("pip.conf").write_text(f"[global]\ncert = {tmp_path}/ca.pem\n")
        for name, value in [
            ("SSL_CERT_FILE", "ca.pem"),
            ("REQUESTS_CA_BUNDLE", "ca.pem"),
            ("PIP_CONFIG_FILE", "pip.conf"),
        ]:
            with monkeypatch.context() as patch:
                patch.setenv(name, str(tmp_path / value))
                assert download.read(url) == BODY
        monkeypatch.setenv("PIP_CERT", str(tmp_path / "pip.conf"))
        with pytest.raises(InputError, match="cannot be read as PEM"):
            download.read(url)
        server.shutdown()


def test_a_login_goes_to_its_own_server_alone():
    Path(".netrc").write_text("machine 127.0.0.1 login me password from-netrc\n")
    Path(".netrc").chmod(0o600)
    with scripted(answer()) as (other, theirs), scripted(answer(302, Location=other)) as (url, ours):
        download.read(url.replace("://", "://me:p%40ss@"))
        download.read(url)
    assert [request.headers["Authorization"] for request in ours] == [basic("me:p@ss"), basic("me:from-netrc")]
    assert [request.headers["Authorization"] for request in theirs] == [None, None]


@pytest.mark.parametrize("reply", [answer(503), answer(401), answer(body=b"corrupt"), answer(sent=5)])
def test_no_secret_reaches_a_message_or_a_log(caplog, monkeypatch, reply):
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO, log.name)
    with scripted(reply) as (url, _), pytest.raises((UnreachableError, HashMismatchError)) as caught:
        fetched(url.replace("://", "://me:secret@") + "/t/secret/file?signature=secret")
    assert f"{url}/file" in caught.value.message
    assert "secret" not in caught.value.message + "".join(
        record.message for record in caplog.records if record.name == log.name
    )


@pytest.mark.parametrize("login", ["me:sec/ret", "me:sec#ret", "me:s@cret"])
def test_a_password_that_breaks_its_url_is_not_shown(login):
    assert redact(f"see https://{login}@example.invalid/a/b") == "see https://example.invalid/a/b"


def test_redacting_leaves_the_rest():
    text = "a @ git+https://example.invalid:8080/a.git@v1#egg=a, me@example.invalid"
    assert redact(text) == text


def test_a_download_stops_at_the_pinned_size():
    sent = []

    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        with suppress(OSError):
            while sum(sent) < 300 * 2**20:
                sent.append(handler.wfile.write(BODY))

    with scripted(endless, answer()) as (url, _):
        with pytest.raises(HashMismatchError, match="more than the pinned 693 bytes"):
            download.fetch(url, TARGET, SHA256, 693)
        assert sum(sent) < 32 * 2**20 and not list(TARGET.parent.iterdir())  # the sockets' buffers take some
        assert download.fetch(url, TARGET, SHA256, len(BODY)).read_bytes() == BODY


@pytest.mark.parametrize(("sha256", "size"), [(SHA256, None), (SHA256, 10), (None, None)])
def test_a_web_page_in_place_of_the_file_is_no_hash_mismatch(sha256, size):
    page = b"\n<!DOCTYPE html><title>Slow down</title>"
    with scripted(answer(body=page)) as (url, _):
        with pytest.raises(UnreachableError, match="sent a web page"):
            download.fetch(url, TARGET, sha256, size)
        assert fetched(url, hashlib.sha256(page).hexdigest()) == page
