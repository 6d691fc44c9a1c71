"""How the command behaves on a terminal and in a pipe."""

import os
import pty
import re
import signal
import subprocess
import sys
from functools import partial

import pytest

from tests.support.onnx_models import make_model, node, save
from tests.support.tools import ROOT


def start_opt(folder, steps, stderr):
    nodes = [node("Softmax", f"v{step}", f"v{step + 1}") for step in range(steps)]
    source = save(make_model(nodes, {"v0": (2, 3)}, f"v{steps}"), folder)
    command = [sys.executable, "-m", "lite", "opt", source, "-o", folder / "model.lite"]
    settings = os.environ | {"TERM": "xterm"}
    # A shell's background jobs ignore Ctrl-C, and so would their children.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, cwd=ROOT, env=settings, stdout=subprocess.PIPE, stderr=stderr, preexec_fn=listen
    )


def test_a_pipe_gets_no_progress_and_no_colour(tmp_path):
    out, err = start_opt(tmp_path, 3, subprocess.PIPE).communicate()
    assert out.startswith(b"ops") and b"\x1b" not in out and err == b""


def test_a_terminal_sees_progress_and_ctrl_c_leaves_nothing(tmp_path):
    ours, theirs = pty.openpty()
    process, shown = start_opt(tmp_path, 100_000, theirs), b""
    os.close(theirs)
    # It waits for the imports to end: onnx's own module may crash if it is interrupted as it loads.
    while b"Converting" not in shown or not re.search(rb"0:00:0[2-9]", shown):
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    with pytest.raises(OSError):  # The terminal closes with the process.
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert (process.communicate()[0], process.returncode) == (b"", 130)
    assert b"Traceback" not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l"), "the cursor is left hidden"
    assert os.listdir(tmp_path) == ["model.onnx"]
