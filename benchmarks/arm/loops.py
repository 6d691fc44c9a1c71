"""Gives the inner loops of the aarch64 library to llvm-mca, which models a core's pipelines.

A loop's share of the peak is the rate of its multiplies, over their rate alone and with no
dependence on each other. Its bound is that share if it had only its vector instructions, and none
waited for another. The model has no caches. `make arm-loops` writes docs/arm.md.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from benchmarks.arm.emulation import PAGE, TRIPLET, library
from benchmarks.figures import fill
from benchmarks.tables import table
from tools.disassembly import innermost_loops, neon_functions
from tools.native_build import ROOT
from tools.wheels.toolchain import HOST, conda_environment

# LLVM gives the name cortex-a76 the model of an A57. A Neoverse N1 is an A76 made for servers.
OUT_OF_ORDER, IN_ORDER, NEWER = "neoverse-n1", "cortex-a55", "neoverse-v1"
_ROUNDS = 100


@dataclass(frozen=True)
class Kernel:
    title: str
    function: str  # A pattern for its name.
    multiply: str
    cores: tuple[str, ...] = (OUT_OF_ORDER, IN_ORDER)


KERNELS = (
    Kernel("float32 GEMM", r"::tiles<5, 4,", "fmla"),
    Kernel("int8 GEMM", r"::tiles<.*QuadLanes> >, 5, 4>", "sdot"),
    Kernel("float32 depthwise, 3x3", r"::paired_block<3, 8", "fmla"),
    Kernel("float32 depthwise, 3x3, at an edge", r"::paired_block<3, 7", "fmla"),
    Kernel("float32 depthwise, 3x3, a lone row", r"::unrolled_row<3, 1>", "fmla"),
    Kernel("float32 depthwise, 3x3, stride 2", r"::unrolled_row<3, 2>", "fmla"),
    Kernel("float32 depthwise, 5x5", r"::paired_block<5", "fmla"),
    Kernel("int8 depthwise, 3x3", r"::slide_in_order<1, true>", "sdot"),
    Kernel("int8 depthwise, 3x3, stride 2", r"::slide_in_order<2, true>", "sdot"),
    Kernel("int8 GEMM with i8mm", r"::matrix_tile<.*add_byte_matrices.*, 6>", "usmmla", (NEWER,)),
    Kernel("bf16 GEMM", r"::matrix_tile<.*add_bfloat_matrices.*, 6>", "bfmmla", (NEWER,)),
)


@cache
def _analyzer() -> str:
    installed = shutil.which("llvm-mca-19")
    return installed or str(conda_environment("llvm", HOST, "llvm-tools=19") / "bin/llvm-mca")


def _figure(label: str, loop: Sequence[str], core: str) -> float:
    # A branch's address and the disassembler's comments mean nothing to the assembler.
    lines = [re.sub(r"\w+ <.*", ".", line.partition("//")[0]) for line in loop]
    command = [_analyzer(), "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ROUNDS}"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return float(re.findall(rf"{label}: +([\d.]+)", report)[0])


def cycles(loop: Sequence[str], core: str) -> float:
    return _figure("Total Cycles", loop, core) / _ROUNDS


def least_cycles(loop: Sequence[str], core: str) -> float:
    """For which its vector instructions keep the busiest of the core's units."""
    return _figure("Block RThroughput", [x for x in loop if re.search(r"\t\{?[qv]\d", x)], core)


def _multiplies(loop: Sequence[str], kernel: Kernel) -> list[str]:
    return [line for line in loop if line.startswith(kernel.multiply)]


def cycles_at_peak(loop: Sequence[str], kernel: Kernel, core: str) -> float:
    multiplies = _multiplies(loop, kernel)
    form = re.sub(r"\bv\d+", "v{}", multiplies[0])
    alone = [form.format(sums, 0, 1) for sums in range(8, 32)]
    return len(multiplies) * cycles(alone, core) / len(alone)


def main_loop(loops: Sequence[list[str]], kernel: Kernel, core: str) -> list[str]:
    """The one with the most multiplies, for the least code. Other loops are for edges.

    A GEMM has two. The one that loads four vectors at once is for cores that run out of order.
    """

    def rank(loop: list[str]) -> tuple[bool, int, int]:
        loads_four = any(re.match(r"ld1\t\{v28", line) for line in loop)
        return loads_four == (core != IN_ORDER), len(_multiplies(loop, kernel)), -len(loop)

    return max(loops, key=rank)


def estimates() -> list[list[str]]:
    functions, rows = neon_functions(f"{TRIPLET}-objdump", library()), []
    for kernel in KERNELS:
        codes = [code for name, code in functions.items() if re.search(kernel.function, name)]
        loops = [x for code in codes for x in innermost_loops(code) if _multiplies(x, kernel)]
        for core in kernel.cores:
            loop = main_loop(loops, kernel, core)
            counts = f"{len(_multiplies(loop, kernel))} `{kernel.multiply}` in {len(loop)}"
            peak, taken = cycles_at_peak(loop, kernel, core), cycles(loop, core)
            shares = peak / taken, min(peak / least_cycles(loop, core), 1)
            rows.append([kernel.title, core, counts, f"{taken:.1f}", *(f"{x:.0%}" for x in shares)])
    return rows


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    heading = ["Loop", "Core", "Instructions", "Cycles", "Share of the peak", "Bound"]
    text = table(heading, estimates())
    compiler = subprocess.check_output([f"{TRIPLET}-g++", "-dumpfullversion"], text=True).strip()
    print(text)
    fill(ROOT, {"arm-loops": f"{text}\n\nBuilt with GCC {compiler}."}, [PAGE])


if __name__ == "__main__":
    main()
