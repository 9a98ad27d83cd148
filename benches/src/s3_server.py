"""A real S3 server on loopback, and a proxy that puts it at a distance and counts. Both serve tests too."""

import math
import os
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minio import Minio

BUCKET, KEY_ID, SECRET_KEY, REGION = "bucket", "dummy-key-id", "dummy-secret-key", "us-east-1"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "h5glass"


def environment(port: int) -> dict[str, str]:
    """Sends every client to loopback with the dummy keys, whatever the user's own settings are."""
    foreign = ("AWS_", "AZURE_", "GOOGLE_", "H5GLASS_REMOTE_", "H5GLASS_PATH_POLICY", "MINIO_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "HDF5_ROS3_VFD_FORCE_PATH_STYLE": "true",
        "NO_PROXY": "127.0.0.1",
    }


@contextmanager
def s3_server() -> Iterator[tuple[Minio, int]]:
    """Runs MinIO with one empty bucket, and gives a client and the port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"MINIO_ROOT_USER": KEY_ID, "MINIO_ROOT_PASSWORD": SECRET_KEY, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    program = os.environ.get("H5GLASS_MINIO", TOOLS / "minio/bin/minio")
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", "--certs-dir", f"{folder}/certs"]
        server = subprocess.Popen([*command, f"{folder}/data"], env=settings | {"HOME": folder}, stdout=subprocess.DEVNULL)
        try:
            client = Minio(f"127.0.0.1:{port}", access_key=KEY_ID, secret_key=SECRET_KEY, secure=False, region=REGION)
            deadline = time.monotonic() + 120
            while not is_up(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("MinIO did not start")
                time.sleep(0.1)
            client.make_bucket(BUCKET)
            yield client, port
        finally:
            server.kill()
            server.wait()


def is_up(client: Minio) -> bool:
    with suppress(Exception):
        client.list_buckets()
        return True
    return False


class Distance(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, and holds each request back for `delay` seconds. All share `rate` bytes a second."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, target: int, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.port, self.target, self.delay = self.socket.getsockname()[1], target, delay
        self.lock, self.requests, self.sent = threading.Lock(), 0, 0
        self.rate, self.busy_until = math.inf, 0.0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take_traffic(self) -> tuple[int, int]:
        """The requests and the bytes of the responses since the last call."""
        with self.lock:
            traffic, self.requests, self.sent = (self.requests, self.sent), 0, 0
        return traffic


class Relay(socketserver.BaseRequestHandler):
    server: Distance

    def handle(self) -> None:
        with socket.create_connection(("127.0.0.1", self.server.target)) as storage, suppress(OSError):
            for end in (self.request, storage):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_responses, args=[storage], daemon=True).start()
            while asked := self.request.recv(1 << 16):
                if asked.startswith((b"GET ", b"HEAD ")):
                    with self.server.lock:
                        self.server.requests += 1
                    time.sleep(self.server.delay)
                storage.sendall(asked)
            storage.shutdown(socket.SHUT_RDWR)

    def pass_responses(self, storage: socket.socket) -> None:
        buffer = memoryview(bytearray(1 << 20))
        with suppress(OSError):
            while count := storage.recv_into(buffer):
                with self.server.lock:
                    self.server.sent += count
                    self.server.busy_until = due = max(self.server.busy_until, time.monotonic()) + count / self.server.rate
                if (early := due - time.monotonic()) > 0:
                    time.sleep(early)
                self.request.sendall(buffer[:count])
            self.request.shutdown(socket.SHUT_RDWR)
