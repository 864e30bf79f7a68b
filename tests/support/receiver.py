"""An HTTP server on loopback that notes what it is sent."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """`answer(seen)` gives a status, or (status, headers, body), or a reply's bytes piece by piece."""

    def __init__(self, answer=lambda seen: 200, tls=None):
        self.answer, self.seen = answer, []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                receiver.seen.append(seen)
                reply = receiver.answer(seen)
                for piece in _pieces(reply) if isinstance(reply, int | tuple) else reply:
                    self.wfile.write(piece)

            do_GET = do_POST = do_PUT = do_DELETE = handle_any

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # callers hang up on purpose
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def _pieces(reply):
    status, headers, body = (reply, {}, b"") if isinstance(reply, int) else reply
    lines = [f"{name}: {value}\r\n" for name, value in (headers | {"Content-Length": len(body)}).items()]
    yield f"HTTP/1.0 {status} -\r\n{''.join(lines)}\r\n".encode() + body
