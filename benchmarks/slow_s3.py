"""An S3 server on loopback that answers each request late, as a distant one would."""

import os
import secrets
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

import s3fs

_CHUNK_BYTES = 1 << 20


class _Relay(socketserver.BaseRequestHandler):
    """HTTP/1.1 takes turns, so the first bytes that follow an answer begin a request."""

    def handle(self) -> None:
        with socket.create_connection(self.server.upstream) as upstream, suppress(OSError):
            for end in (upstream, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.answered = True
            threading.Thread(target=self._answers, args=(upstream,), daemon=True).start()
            while data := self.request.recv(1 << 16):
                if self.answered:
                    self.answered = False
                    time.sleep(self.server.delay_s)
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)

    def _answers(self, upstream: socket.socket) -> None:
        buffer = memoryview(bytearray(_CHUNK_BYTES))
        with suppress(OSError):
            while count := upstream.recv_into(buffer):
                self.answered = True
                self.request.sendall(buffer[:count])
            self.request.shutdown(socket.SHUT_RDWR)


class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 256

    def __init__(self, upstream: tuple[str, int], delay_s: float) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.delay_s = upstream, delay_s


@contextmanager
def served_late(folder: Path, delay_s: float) -> Generator[tuple[str, dict[str, str]]]:
    """A copy of the folder's files in a bucket: its URL, and the environment that reaches it."""
    if not (program := shutil.which("minio")):
        sys.exit("The S3 figures need `minio` on the PATH; conda-forge has it as minio-server.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    key, secret = "benchmark", secrets.token_hex(16)
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with tempfile.TemporaryDirectory() as objects, _Proxy(address, delay_s) as proxy:
        command = [program, "server", "--quiet", "--address", "{}:{}".format(*address), objects]
        server = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            endpoint = "http://{}:{}".format(*address)
            _upload(s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint), folder)
            environment = {
                "AWS_ENDPOINT_URL": "http://{}:{}".format(*proxy.server_address),
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
            }
            yield "s3://flights/images", environment
        finally:
            proxy.shutdown()
            server.terminate()
            server.wait()


def _upload(files: s3fs.S3FileSystem, folder: Path) -> None:
    for tries_left in reversed(range(60)):
        try:
            files.mkdir("flights")
            break
        except Exception:
            if not tries_left:
                raise
            time.sleep(0.5)  # the server is still starting
    for path in sorted(folder.iterdir()):
        files.pipe_file(f"flights/images/{path.name}", path.read_bytes())
    os.sync()  # or writing it out would go on during the timing
