"""Emulation says nothing of speed, so the NEON loops' disassembly is checked for spills."""

import re

import pytest

from tools.disassembly import innermost_loops, neon_functions

STACK_ACCESS = re.compile(r"(ld|st)\w+\tq.*\[(sp|x29)")


@pytest.fixture(scope="module")
def functions(arm_prefix):
    return neon_functions("aarch64-linux-gnu-objdump", arm_prefix)


def multiply_adds(loop):
    return sum(line.startswith("fmla") for line in loop)


@pytest.mark.parametrize("kind", ["::tiles<", "::unrolled_row<", "::paired_block"])
def test_gemms_and_depthwise_rows_sum_in_registers(kind, functions):
    chosen = {name: code for name, code in functions.items() if kind in name}
    loops = [loop for code in chosen.values() for loop in innermost_loops(code)]
    assert max(map(multiply_adds, loops)) >= 24, "the tiles are not sized for 32 registers"
    # A finished tile with a partial vector is handed on through the stack, outside these loops.
    assert not [
        loop for loop in loops if multiply_adds(loop) and any(map(STACK_ACCESS.match, loop))
    ]


def test_only_a_winograd_tile_is_spilled_in_a_loop(functions):
    spilling = {
        re.search(r"(\w+)(<.*>)?\(", name)[1]
        for name, code in functions.items()
        for loop in innermost_loops(code)
        if multiply_adds(loop) >= 4
        # A partial vector of quantized values is moved by a call, which keeps no vector register.
        and not re.search(r"requantize_column<.*Part>", name)
        and any(line.startswith("st") and STACK_ACCESS.match(line) for line in loop)
    }
    # Its 36 vectors cannot fit. They also show that this check sees a spill.
    assert spilling - {"winograd_outputs"} == {"winograd_inputs"}


@pytest.mark.parametrize("kind", ["::blend_pixel_pairs(", "::store_row<"])
def test_pictures_are_blended_in_vectors(kind, functions):
    chosen = [code for name, code in functions.items() if kind in name]
    loops = [loop for code in chosen for loop in innermost_loops(code) if multiply_adds(loop)]
    assert len(loops) >= 4
    one_lane = re.compile(r"umov|(fmadd|fmul|fsub|[su]cvtf)\ts")
    assert not [line for loop in loops for line in loop if one_lane.match(line)]
