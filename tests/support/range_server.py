"""A file server on loopback that honours Range."""

import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def make_server(folder, most_bytes=None):
    """`most_bytes` breaks each reply off after so many."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = Path(folder) / self.path.partition("?")[0].lstrip("/")
            if not path.is_file():
                self.send_error(404)
                return
            size, wanted = path.stat().st_size, re.match(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
            first, last = (int(wanted[1]), min(int(wanted[2] or size), size - 1)) if wanted else (0, size - 1)
            self.send_response(206 if wanted else 200)
            self.send_header("Content-Length", str(last - first + 1))
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
            self.end_headers()
            if self.command == "GET":
                with path.open("rb") as file:
                    file.seek(first)
                    self.wfile.write(file.read(last - first + 1)[:most_bytes])

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def serve(folder, pipe):
    server = make_server(folder)
    pipe.send(server.server_port)
    server.serve_forever()
