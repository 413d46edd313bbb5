"""What the stand-ins for Telegram and the model share: a loopback server, and waiting."""

import contextlib
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 120
"""Seconds before a wait fails. Only a failing test waits that long."""


def eventually(condition, what="the condition", timeout=PATIENCE):
    """Wait for something that gives no signal, such as another process's file, and return it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with self.server.owner.changed:
            self.server.connections.add(self.connection)
        with contextlib.suppress(OSError):  # Tests kill clients in mid-request.
            super().handle()
        with self.server.owner.changed:
            self.server.connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) == length:
            self.server.owner.serve(self)

    do_GET = do_POST

    def answer(self, body, status=200, content_type="application/json", headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def hang_up(self):
        self.close_connection = True

    def log_message(self, *args):
        pass


class LoopbackServer:
    """Subclasses write `serve(exchange)`, and notify `changed` when their state changes."""

    def __init__(self):
        self.changed = threading.Condition()
        self.port = 0
        self._http = None
        self.start()

    @property
    def stopped(self):
        return self._http is None

    def start(self):
        """Listen; after `stop`, on the same port."""
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), Exchange)
        self._http.owner, self._http.connections = self, set()
        self._http.socket.listen(128)
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        """Cut every connection and refuse new ones."""
        http = self._http
        if http is None:
            return
        http.shutdown()
        http.server_close()
        with self.changed:
            for connection in http.connections:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self._http = None
            self.changed.notify_all()

    def wait(self, condition, timeout=PATIENCE):
        """Return the condition's first true value. It is asked again after every request."""
        with self.changed:
            result = self.changed.wait_for(condition, timeout)
        assert result, f"gave up waiting; so far:\n{self.describe()}"
        return result

    def __enter__(self):
        return self

    def __exit__(self, *exc):
        self.stop()
