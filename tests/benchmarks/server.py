"""A file server on this machine that fails when it is told to."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote

from zsl.benchmarks import download


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / unquote(self.path[1:])
        fault = server.faults.pop(0) if server.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(start)
        if isinstance(fault, int) or not path.is_file():
            fault = fault or 404, {}, b""
        if isinstance(fault, tuple):
            status, headers, text = fault
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(text)
        body = path.read_bytes()
        if start and start >= len(body):
            return self.send_error(416)
        partly = start and server.ranges
        start = start - (fault == "wrong part") if partly else 0
        self.send_response(206 if partly else 200)
        if partly:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        return self.wfile.write(body[start : int(0.97 * len(body)) if fault == "cut" else None])

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, monkeypatch):
    """Serve ``folder``. Requests meet ``faults`` in turn: a status, "cut" or "wrong part".

    A status may come with headers and a text, as a tuple.
    ``starts`` lists the first byte that each request asked for.
    """
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = folder, f"http://127.0.0.1:{server.server_port}"
        server.faults, server.starts, server.ranges = [], [], True
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
