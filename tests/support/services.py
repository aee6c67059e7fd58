"""Servers as plain processes on loopback, and a proxy that counts and spoils requests."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BIN = Path(sys.executable).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.1)
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def process(*arguments, log, env=None):
    with open(log, "a") as output:
        started = subprocess.Popen(
            list(map(str, arguments)), stdout=output, stderr=output, env=env, process_group=0
        )
    try:
        yield started
    finally:
        with suppress(ProcessLookupError):
            os.killpg(started.pid, signal.SIGKILL)
        started.wait()


def minio(folder, port):
    keys = dict.fromkeys(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), "canalscan-test")
    env = os.environ | keys | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    address = f"127.0.0.1:{port}"
    return process(
        "minio", "server", "--address", address, folder / "objects", log=folder / "s3.log", env=env
    )


def dask_worker(address, log, **env):
    """With no storage settings of its own."""
    own = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL")
    bare = {name: value for name, value in os.environ.items() if name not in own}
    options = [
        "--nthreads",
        "1",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    return process(BIN / "dask", "worker", address, *options, log=log, env=bare | env)


@contextmanager
def dask_cluster(folder, workers):
    port, log = free_port(), folder / "dask.log"
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(process(BIN / "dask", "scheduler", "--port", port, *options, log=log))
        for _ in range(workers):
            stack.enter_context(dask_worker(f"tcp://127.0.0.1:{port}", log))
        wait_for(lambda: listens(port))
        yield f"tcp://127.0.0.1:{port}"


class Proxy(ThreadingHTTPServer):
    """`requests` holds each one's method, path and the bytes of its reply."""

    daemon_threads, request_queue_size = True, 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.behind, self.requests, self.refuses = port, [], lambda: False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        pass  # the connection is dropped, as the server behind dropped ours

    def paths(self, method, suffix):
        return [path for how, path, _ in self.requests if how == method and path.endswith(suffix)]


class _Forward(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.refuses():
            status, data = 503, b"<Error><Code>ServiceUnavailable</Code></Error>"
            headers = [("Content-Length", len(data))]
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.behind)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            status, headers, data = reply.status, reply.getheaders(), reply.read()
            upstream.close()
            self.server.requests.append((self.command, self.path, len(data)))
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass
