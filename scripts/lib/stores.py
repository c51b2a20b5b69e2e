"""A real S3 or HTTP server on loopback, behind a gateway that counts requests and can spoil them.

The tests and the benchmark of remote reading share it. The server is rclone's.
"""

import contextlib
import http.client
import http.server
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_USER, _SECRET = "lab", "a-secret-for-loopback"


def has_server() -> bool:
    usage = subprocess.getoutput("rclone serve s3 --help")
    return "--auth-key" in usage


class Gateway(http.server.ThreadingHTTPServer):
    """`fault` is "drop", "short", "refuse", "ignore ranges", or empty for none."""

    def __init__(self, kind: str, server_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.kind = kind
        self.behind = server_port
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.fault = ""
        # The method, the path, and the bytes of the reply.
        self.requests: list[tuple[str, str, int]] = []

    def url(self, path: str) -> str:
        """For a path below the folder that is served. For S3, its first name is a bucket."""
        return f"s3://{path}" if self.kind == "s3" else f"{self.address}/{path}"

    @property
    def options(self) -> dict[str, Any]:
        if self.kind != "s3":
            return {}
        settings = {"retries": {"total_max_attempts": 1}, "proxies": {}, "region_name": "us-east-1"}
        return {"key": _USER, "secret": _SECRET, "endpoint_url": self.address} | {
            "config_kwargs": settings
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Relay(http.server.BaseHTTPRequestHandler):
    server: Gateway
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        fault = self.server.fault
        if fault == "refuse":
            return self.send_error(503)
        headers = dict(self.headers)
        if fault == "ignore ranges":
            headers.pop("Range", None)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.behind)) as to:
            to.request(self.command, self.path, headers=headers)
            reply = to.getresponse()
            body = reply.read()
        self.server.requests.append((self.command, self.path, len(body)))
        sent = body[: len(body) // 2] if fault in ("drop", "short") else body
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if self.command == "HEAD" or name.lower() not in (
                "content-length",
                "transfer-encoding",
            ):
                self.send_header(name, value)
        if self.command != "HEAD":
            self.send_header("Content-Length", str(len(body if fault == "drop" else sent)))
        self.end_headers()
        self.wfile.write(sent)
        self.close_connection = fault == "drop"

    do_HEAD = do_GET

    def log_message(self, *_: Any) -> None:
        pass


@contextlib.contextmanager
def serving(kind: str, folder: Path) -> Iterator[Gateway]:
    """Serves a folder by "s3" or "http"."""
    # A client must never look for credentials on the network.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    command = ["rclone", "serve", kind, str(folder), "--addr", "127.0.0.1:0", "--config", ""]
    command += ["--dir-cache-time", "0"]
    if kind == "s3":
        # By default it would hash the whole file for each reply.
        command += ["--auth-key", f"{_USER},{_SECRET}", "--etag-hash", ""]
    verbose = [] if kind == "s3" else ["--verbose"]
    with subprocess.Popen(command + verbose, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            ports = (re.search(r"127\.0\.0\.1:(\d+)", line) for line in server.stderr)
            port = int(next(filter(None, ports))[1])
            threading.Thread(target=server.stderr.read, daemon=True).start()
            with Gateway(kind, port) as gateway:
                threading.Thread(target=gateway.serve_forever, args=[0.02], daemon=True).start()
                try:
                    yield gateway
                finally:
                    gateway.shutdown()
        finally:
            server.kill()
