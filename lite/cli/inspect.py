"""Show what a .lite file holds, and check its weights.

examples:
  lite inspect model.lite --ops
  lite inspect model.lite --input-shape x=1,3,640,640 --html model.html
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lite.cli import arrays, feeds, options, profile
from lite.cli.report import Report, table
from lite.files import atomic_write, output_file
from lite.ir.types import Array
from lite.wording import byte_size, count_text, shape_text

if TYPE_CHECKING:
    from lite.inspection.page import Profile
    from lite.inspection.summary import OpInfo, Summary
    from lite.runtime.predictor import Predictor

_PROFILED_RUNS = 5
_PAST_ANY_CACHE = 1 << 27


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_entry(parser)
    options.add_input_shapes(parser, "the shape that the figures are for; ? takes a typical size")
    parser.add_argument("--ops", action="store_true", help="list every op")
    parser.add_argument(
        "--html", metavar="FILE", help="run the model, and write its graph, memory plan and profile"
    )


def _overview(summary: Summary) -> list[str]:
    weights = ", ".join(f"{byte_size(size)} {name}" for name, size in summary.weight_bytes.items())
    figures = [
        ("file", f"{byte_size(summary.file_bytes)}, format version {summary.format_version}"),
        ("weights", f"{weights or 'none'}; the checksum is right"),
        *summary.content_rows(),
        ("ops", summary.op_text()),
        ("multiply-adds", count_text(summary.multiply_adds)),
        ("arena", byte_size(summary.arena_bytes)),
        *(("these sizes fail", problem) for problem in summary.problems[:1]),
    ]
    return [*table(summary.interface_rows()), "", *table(figures)]


def _op_lines(ops: list[OpInfo], each_op: bool) -> list[str]:
    if each_op:
        rows = [
            (
                "  " * op.depth + op.type,
                op.target,
                op.kernel,
                ", ".join(shape_text(output.sizes) for output in op.outputs),
                count_text(op.multiply_adds),
                op.name,
            )
            for op in ops
        ]
        return table([("op", "target", "kernel", "result", "multiply-adds", "name"), *rows])
    counts, work = Counter((op.type, op.target, op.kernel) for op in ops), Counter[object]()
    for op in ops:
        work[op.type, op.target, op.kernel] += op.multiply_adds
    kinds = sorted(counts, key=lambda kind: (-work[kind], -counts[kind]))
    groups = [(*kind, str(counts[kind]), count_text(work[kind])) for kind in kinds]
    return table([("op", "target", "kernel", "count", "multiply-adds"), *groups])


def _profile(predictor: Predictor, feed: Mapping[str, Array]) -> Profile:
    from lite.inspection.page import Profile

    ops = profile.measure(predictor, feed, _PROFILED_RUNS)["ops"]
    backend = predictor.contexts[0].backend
    peaks = backend.peak_flops(), backend.peak_bandwidth(_PAST_ANY_CACHE)
    return Profile(ops, *(peak and peak / 1e9 for peak in peaks))


def execute(args: argparse.Namespace) -> Report:
    from lite.inspection.page import render
    from lite.inspection.summary import summarize

    predictor = options.load_model(args)
    args.html = args.html and output_file(args.html, f"{Path(args.model).stem}.html")
    arrays.refuse_to_overwrite(args.html, args, predictor.input_names)
    predictor.verify_weights()
    first = feeds.first_run(predictor, args) if args.html else None
    feed, made_up = (first.feed, first.made_up) if first else feeds.gather(predictor, args)
    with feeds.blaming(made_up):
        for name, array in feed.items():
            predictor.get_input(name).resize(array.shape)  # Checks the rank and the fixed sizes.
        # Before the summary, since a kernel may choose its method once it has met its shapes.
        measured = _profile(predictor, feed) if args.html else None
    shapes = {name: array.shape for name, array in feed.items()}
    summary = summarize(options.open_model(args), predictor, shapes)
    lines = [*_overview(summary), "", *_op_lines(summary.ops, args.ops)]
    if measured:
        with atomic_write(args.html) as file:
            file.write(render(Path(args.model).name, summary, measured))
        lines += ["", f"wrote {args.html}"]
    return Report(asdict(summary), lines)
