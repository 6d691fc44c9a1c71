"""Code compiled for one instruction set must never stand in for another's when it is linked."""

import re
import subprocess
from pathlib import Path

import pytest

from lite import _native
from tests.support.tools import ROOT, require_tool

ISAS = "scalar", "avx2", "avx512", "neon"
OBJECTS = [x for isa in ISAS for x in ROOT.glob(f"build/release/CMakeFiles/lite_{isa}.dir/**/*.o")]


@pytest.mark.skipif(not OBJECTS, reason="needs the objects that `make build` leaves")
def test_each_instruction_set_defines_only_names_of_its_own():
    empty = set()
    for path in OBJECTS:
        isa = re.search(r"lite_(\w+)\.dir", str(path))[1]
        command = [require_tool("nm"), "--defined-only", "--extern-only", "--demangle", path]
        symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        if not symbols:
            empty.add(path.name)
        shared = [line for line in symbols.splitlines() if f"lite::{isa}::" not in line]
        assert not [line for line in shared if "DW.ref." not in line], path
    assert empty <= {"short_sums.cc.o"}  # It has code only for AVX2.


def test_the_module_under_test_is_this_tree_s():
    """A sanitized copy of the tree must not test the checkout's plain build."""
    assert Path(_native.__file__).parent == ROOT / "lite"
