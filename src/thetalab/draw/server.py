"""The drawing page's web server, which listens only on 127.0.0.1."""

import sys
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from flask import Flask, Response, abort, request, send_file

from thetalab.base.errors import InputError
from thetalab.draw.board import Board

# Their types are given here, because Windows's registry may call JavaScript plain text.
FILES = {"page.html": "text/html", "page.css": "text/css", "page.js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MAX_BYTES = 2 << 20  # a drawing takes about 10 kB


def _application(board: Board) -> Flask:
    """Return the application that serves the page, and passes its requests to the board."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    # Another site can point its own name at 127.0.0.1, and would then have the same origin.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]

    def drawing() -> bytes:
        """Return the request's PNG, if our own page sent it. No page can forge its origin."""
        png = request.get_data()
        if request.origin != f"http://{request.host}":
            abort(403)
        return png

    @app.get("/")
    @app.get("/<name>")
    def page(name: str = "page.html") -> Response:
        return send_file(name, FILES.get(name) or abort(404))

    @app.post("/predict")
    def predict() -> dict[str, Any]:
        return board.answer(drawing())

    @app.post("/save/<int:choice>")
    def save(choice: int) -> dict[str, Any]:
        return board.save(drawing(), choice)

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 422

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.get("/about")(board.about)
    return app


class Server(ThreadingMixIn, WSGIServer):
    """Serves a board's page. With a `port` of 0, it takes any free one."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would let two servers share a port

    def __init__(self, port: int, board: Board) -> None:
        super().__init__(("127.0.0.1", port), _QuietHandler)
        self.set_app(_application(board))

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a connection that breaks or stays idle. Flask reports the application's errors."""


class _QuietHandler(WSGIRequestHandler):
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: each stroke makes many requests, which would flood the terminal."""
