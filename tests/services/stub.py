"""A service on loopback that records each request, and replies as it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Heard:
    method: str
    target: str
    headers: dict
    body: object

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard = Heard(self.command, self.path, dict(self.headers), body and json.loads(body))
        self.server.heard.append(heard)
        content, status, headers = self.server.reply
        content = content(heard) if callable(content) else content
        if status is None:
            return
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            # An iterator gives the bytes piece by piece.
            for piece in content if hasattr(content, "__next__") else [content]:
                self.wfile.write(piece if isinstance(piece, bytes) else json.dumps(piece).encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies({})

    def replies(self, content, status=200, **headers):
        """With no status it hangs up. Earlier requests are forgotten."""
        self.heard = []
        self.reply = content, status, {k.replace("_", "-"): v for k, v in headers.items()}


@contextmanager
def running():
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
