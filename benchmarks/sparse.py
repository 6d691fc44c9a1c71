"""Times `sparse_dense` against `dense` on the same weights, and shows which the converter picks."""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator

import numpy as np

import lite
from benchmarks.tables import table
from lite import ops
from lite.ir.types import Array
from lite.ops.panels import pack
from lite.ops.sparse_packing import pack_sparse
from lite.passes.quantization.sparsity import is_faster_sparse
from lite.verification.conformance.op_cases import Case
from lite.verification.conformance.single_op import compile_case

# Rows, depth and channels: pointwise convolutions, and then a transformer's layers.
LAYERS = [
    (3136, 16, 16),
    (3136, 24, 144),
    (784, 144, 40),
    (196, 112, 672),
    (49, 1152, 192),
    (128, 768, 3072),
    (16, 768, 768),
    (1, 768, 768),
]
DENSITIES = 0.05, 0.2, 0.33


def files_of(x: Array, matrix: Array) -> Iterator[bytes]:
    """The dense layer's, and then the sparse one's."""
    depth, channels = matrix.shape
    yield compile_case(Case(ops.DenseParam(channels), [x, pack(matrix)], (1,)))
    sparse = ops.SparseDenseParam(channels, depth)
    yield compile_case(Case(sparse, [x, *pack_sparse(matrix)], (1, 2, 3)))


def _cell(rows: int, depth: int, channels: int, density: float, threads: int) -> str:
    rng = np.random.default_rng(0)
    x, matrix = (rng.standard_normal(shape, "f") for shape in [(rows, depth), (depth, channels)])
    matrix *= rng.random(matrix.shape) < density
    predictors = [lite.load(file, threads=threads) for file in files_of(x, matrix)]
    times = np.empty((15, 2))
    for turn, which in np.ndindex(times.shape):
        predictors[which].run({"x0": x})  # For the caches.
        start = time.perf_counter()
        predictors[which].run({"x0": x})
        times[turn, which] = time.perf_counter() - start
    lead = f"{np.divide(*np.median(times, axis=0)):.2f}x"
    is_picked = is_faster_sparse(rows, depth, channels, int(np.count_nonzero(matrix)))
    return lead if is_picked else f"({lead})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    threads = parser.parse_args().threads
    head = ["Rows", "Depth", "Channels", *(f"{each:.0%} kept" for each in DENSITIES)]
    rows = [[*layer, *(_cell(*layer, each, threads) for each in DENSITIES)] for layer in LAYERS]
    print(table(head, rows))


if __name__ == "__main__":
    main()
