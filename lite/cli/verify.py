"""Check that a converted model gives the same numbers as its source.

examples:
  lite verify model.onnx model.lite
  lite verify model.onnx model.lite --input inputs.npz --against expected.npz
"""

from __future__ import annotations

import argparse
import dataclasses
import math
from collections.abc import Mapping

from lite.cli import arrays, feeds, options
from lite.cli.report import Report, table
from lite.ir.types import Array
from lite.wording import shape_text


def _tolerance(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0, such as 1e-3, got {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE")
    options.add_model(parser)
    options.add_input_shapes(parser, "the shape of a made-up input; ? takes a typical size")
    parser.add_argument(
        "--tolerance", type=_tolerance, default=1e-4, help="the relative error allowed (1e-4)"
    )
    parser.add_argument(
        "--against",
        default="reference",
        metavar="reference|onnx|FILE.npz",
        help="what runs the source: Lite's NumPy kernels with no passes (the default) or the onnx"
        " package's evaluator; or a file of its results",
    )


def _expected(args: argparse.Namespace, feed: Mapping[str, Array]) -> dict[str, Array] | None:
    if args.against == "onnx":
        from lite.importers.onnx.evaluator import evaluate_onnx

        return evaluate_onnx(args.source, feed)
    return None if args.against == "reference" else arrays.read_archive(args.against)


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def execute(args: argparse.Namespace) -> Report:
    from lite.progress import working
    from lite.verification import Verifier

    predictor = options.load_model(args)
    feed, made_up = feeds.gather(predictor, args, varied=True)
    with feeds.blaming(made_up):
        results = predictor.run(feed)
    with working("Running the source"):
        expected, targets = _expected(args, feed), options.target_list(args.targets)
        verifier = Verifier(
            args.source, args.model, predictor, feed, args.tolerance, expected, targets
        )
        found = verifier.compare(results)
        cause = None if all(each.matches for each in found.values()) else verifier.explain()

    outputs, rows = [], [["output", "shape", "error", "largest difference", ""]]
    for name, each in found.items():
        numbers = {"error": _number(each.error), "largest_difference": _number(each.largest)}
        outputs.append({"name": name, **numbers, "problem": each.problem, "matches": each.matches})
        cells = ("-" if number is None else f"{number:.1e}" for number in numbers.values())
        verdict = "ok" if each.matches else f"MISMATCH {each.problem}"
        rows.append([name, shape_text(results[name].shape), *cells, verdict])
    data = {
        "matches": cause is None,
        "tolerance": args.tolerance,
        "inputs": {name: list(array.shape) for name, array in feed.items()},
        "outputs": outputs,
        "cause": cause and dataclasses.asdict(cause),
    }
    lines = [f"made-up input {name}: {shape_text(feed[name].shape)}" for name in made_up]
    summary = f"mismatch: {cause.message}" if cause else f"all within {args.tolerance:g}"
    return Report(data, [*lines, *table(rows), summary], failed=cause is not None)
