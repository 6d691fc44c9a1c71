"""Serves some folders to a browser on this machine."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# With these a page is cross-origin isolated, and so may share memory with its workers.
ISOLATION = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}


@contextmanager
def serving(
    folders: Mapping[str, Path], headers: Mapping[str, str] = ISOLATION, port: int = 0
) -> Iterator[str]:
    """The server's URL. `folders` has one for "", and one for each other first part of a path."""

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".wasm": "application/wasm", ".js": "text/javascript"}  # noqa: RUF012
        extensions_map[".mjs"] = extensions_map[".js"]

        def translate_path(self, path: str) -> str:
            first, _, rest = path.lstrip("/").partition("/")
            if first not in folders:
                first, rest = "", path
            self.directory = str(folders[first])
            return super().translate_path(rest)

        def end_headers(self) -> None:
            for name, value in {"Cache-Control": "no-store", **headers}.items():
                self.send_header(name, value)
            super().end_headers()

        def copyfile(self, source: Any, outputfile: Any) -> None:
            with suppress(ConnectionError):  # A page may drop a download.
                self.connection.sendfile(source)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
