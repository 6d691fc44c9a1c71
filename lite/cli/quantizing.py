"""The options of `lite opt` that quantize, and its report of what they did."""

from __future__ import annotations

import argparse
from collections import Counter
from typing import TYPE_CHECKING

from lite.cli.report import table
from lite.wording import byte_size

if TYPE_CHECKING:
    from lite.passes.quantization.modes import QuantizationReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("quantization")
    group.add_argument(
        "--quantize",
        metavar="MODE",
        help="fp16, fp16-arithmetic, bf16, int8-weights, int8-dynamic, int8, int4 or int4-mix",
    )
    group.add_argument(
        "--calibration",
        metavar="DIR",
        help="samples in .npz or .npy files: int8 needs them, and any mode is checked on them",
    )
    group.add_argument(
        "--max-error",
        type=float,
        metavar="E",
        help="layers stay in float until no output's relative error is over this (0.05)",
    )


def summary_rows(report: QuantizationReport) -> list[tuple[str, str]]:
    before, after = report.weight_bytes_before, report.weight_bytes_after
    forms = Counter(layer.form for layer in report.layers).most_common()
    rows = [
        ("weights", f"{byte_size(before)} -> {byte_size(after)} ({after / max(before, 1):.2f}x)"),
        ("layers", ", ".join(f"{count} {form}" for form, count in forms) or "none to quantize"),
    ]
    if report.errors is None:
        return [*rows, ("error", "not measured: give sample inputs with --calibration DIR")]
    limit = f"at most {report.max_error:g} on {report.samples} samples"
    return rows + [("error", f"{e:.2g} in {name} ({limit})") for name, e in report.errors.items()]


def kept_layers(report: QuantizationReport) -> list[str]:
    """Those that are too small to matter are only counted."""
    kept = [layer for layer in report.layers if layer.reason not in (None, "few weights")]
    rows = [
        (x.name, x.op, x.form, str(x.reason), "" if x.error is None else f"{x.error:.2g}")
        for x in sorted(kept, key=lambda layer: (layer.error is None, -(layer.error or 0)))
    ]
    return ["", *table([("kept in float", "op", "weights", "for", "own error"), *rows])] * bool(
        kept
    )
