"""Races MiniLM after onnxruntime's own transformer optimizer and 4-bit quantizer.

`python -m benchmarks.optimized_minilm` fails if any result differs. `--check` only checks.
"""

from __future__ import annotations

import argparse
import logging
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from benchmarks.side_by_side import Feed, median_seconds, sessions
from benchmarks.tables import table
from tools.models import zoo
from tools.onnx_oracle import onnxruntime, relative_error

_LENGTHS = (16, 128)
_TOLERANCE = 1e-5


def _optimize(path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    # This is the optimizer's own first step, for which it would import PyTorch.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(
        str(zoo.MODELS["minilm"].path()), options, ["CPUExecutionProvider"]
    )
    fused = optimize_model(str(path), "bert", num_heads=12, hidden_size=384, opt_level=0)
    fused.save_model_to_file(str(path))


def _quantize(is_optimized: bool, path: Path, **settings: Any) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.disable(logging.INFO)
    source = _path("optimized") if is_optimized else zoo.MODELS["minilm"].path()
    quantizer = MatMulNBitsQuantizer(onnx.load(source), **settings)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


_SYMMETRIC = {"block_size": 32, "is_symmetric": True}
_FORMS = {
    "optimized": _optimize,
    "4-bit": partial(_quantize, False),
    "4-bit, symmetric": partial(_quantize, False, **_SYMMETRIC),
    "optimized, 4-bit": partial(_quantize, True, **_SYMMETRIC),
    "4-bit, int8 inputs": partial(_quantize, False, **_SYMMETRIC, accuracy_level=4),
}


def _path(form: str) -> Path:
    return zoo.cached(zoo.CACHE / "optimized-minilm" / f"{form}.onnx", _FORMS[form])


def _feed(session: Any, lengths: list[int]) -> Feed:
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    ids = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    arrays = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    return {arg.name: arrays[arg.name].astype(arg.type[7:-1]) for arg in session.get_inputs()}


def _checked_error(form: str) -> float:
    """On a padded batch. Each engine rounds int8 inputs its own way, so there the two are held
    to the same weights with float32 inputs."""
    pair = sessions(_path(form))
    feed = _feed(pair[0], [40, 7, 23])
    theirs, ours = (each.run(None, feed)[0] for each in pair)
    allowed = _TOLERANCE
    if "int8" in form:
        exact = sessions(_path("4-bit, symmetric"))[0].run(None, feed)[0]
        allowed, theirs = 1.1 * relative_error(theirs, exact), exact
    error = relative_error(ours, theirs)
    if not error <= allowed:
        sys.exit(f"{form}: the error is {error:.1e}, and may be {allowed:.1e}")
    nodes = onnx.load(_path(form)).graph.node
    own = Counter(node.op_type for node in nodes if node.domain)
    print(f"{form}: error {error:.1e} of {allowed:.1e} allowed, with {dict(own)}", file=sys.stderr)
    return error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1, help="for each form and length")
    args = parser.parse_args()
    rows = [[form, f"{_checked_error(form):.0e}"] for form in _FORMS]
    if args.check:
        return
    for row in rows:
        pair = sessions(_path(row[0]), args.threads)
        for length in _LENGTHS:
            theirs, ours = median_seconds(pair, [_feed(pair[0], [length])], args.seconds)
            row += [f"{ours * 1e3:.2f}", f"{theirs * 1e3:.2f}", f"{theirs / ours:.2f}x"]
    heads = [head for n in _LENGTHS for head in (f"{n} tokens: Lite, ms", "onnxruntime", "lead")]
    print(table(["form", "error", *heads], rows))


if __name__ == "__main__":
    main()
