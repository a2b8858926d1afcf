"""A server on this machine that misbehaves to order."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from matchbench.files import sha256_bytes


class Handler(BaseHTTPRequestHandler):
    """Each request takes the next of `server.script`: a status, "cut" for half of the body, or "whole"."""

    def do_GET(self):
        server = self.server
        step, version = server.script.pop(0) if server.script else "whole", f'"{sha256_bytes(server.body)}"'
        resumed = server.ranges and "Range" in self.headers and self.headers.get("If-Range", version) == version
        start = int(self.headers["Range"][6:-1]) if resumed else 0
        server.seen.append((self.path, start))
        if isinstance(step, int):
            return self.send_error(step)
        rest = server.body[start:]
        self.send_response(206 if resumed else 200)
        self.send_header("ETag", version)
        self.send_header("Content-Length", str(len(rest)))
        if resumed:
            self.send_header("Content-Range", f"bytes {start}-{len(server.body) - 1}/{len(server.body)}")
        self.end_headers()
        self.wfile.write(rest[: len(rest) // 2] if step == "cut" else rest)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(body, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.script, server.seen, server.ranges = body, [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for scheme in ("http", "https"):  # so that no request can leave this machine
            monkeypatch.setenv(f"{scheme}_proxy", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
