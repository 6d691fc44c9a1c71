"""The system's Chromium, under Playwright."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

from lite.errors import LiteError


@contextmanager
def chromium() -> Iterator[Browser]:
    """It can reach only this machine."""
    path = shutil.which("chromium")
    if not path:
        raise LiteError("chromium must be on the PATH")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[offline])
