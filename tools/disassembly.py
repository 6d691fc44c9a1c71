"""Reads the NEON microkernels of a library for aarch64 or ARMv7."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

BRANCH = re.compile(
    r"(?:b\.?(?:eq|ne|[cv][cs]|mi|pl|hi|ls|[gl][et])?(?:\.[nw])?|[ct]bn?z)\t.*?(\w+) <"
)

Code = dict[int, str]  # Instructions, by address.


def neon_functions(objdump: str, prefix: Path) -> dict[str, Code]:
    command = [objdump, "-dC", "--no-show-raw-insn", "lib/liblite.a"]
    listing = subprocess.check_output(command, cwd=prefix, text=True)
    return {
        name: {int(at, 16): text for at, text in re.findall(r"(\w+):\t(.*)", body)}
        for name, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.M)
        if "lite::neon::" in name
    }


def _leads_to(code: Code, start: int, goal: int) -> bool:
    following = dict(pairwise(code))
    seen, pending = set(), [start]
    while pending and goal not in seen:
        if (at := pending.pop()) in seen or at not in code:
            continue
        seen.add(at)
        if jump := BRANCH.match(code[at]):
            pending.append(int(jump[1], 16))
        if at in following and not re.match(r"(b|ret)(\t|$)", code[at]):
            pending.append(following[at])
    return goal in seen


def innermost_loops(code: Code) -> Iterator[list[str]]:
    jumps = [(at, BRANCH.match(code[at])) for at in code]
    loops = [(int(to[1], 16), at) for at, to in jumps if to and int(to[1], 16) in code]
    loops = [(start, end) for start, end in loops if start <= end]
    for start, end in loops:
        # A block that is set apart also jumps back, but only once.
        if not any(start <= other < end for _, other in loops) and _leads_to(code, start, end):
            yield [text for at, text in code.items() if start <= at <= end]
