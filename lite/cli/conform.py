"""Check a backend against reference, op by op and through a model's life.

examples:
  lite conform vulkan
  lite conform ./libmy_backend.so --ops conv,dense --cases 100
"""

from __future__ import annotations

import argparse
import os
from dataclasses import asdict
from functools import partial

from lite.cli import options
from lite.cli.report import Report, table

_FAILURES_SHOWN = 3  # For each op.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="TARGET", help="a target, or the path of a backend's shared library"
    )
    parser.add_argument("--ops", help="just these ops, such as conv,dense")
    parser.add_argument(
        "--cases", type=options.at_least(1), default=30, metavar="N", help="for each op (30)"
    )
    options.add_precision(parser)


def execute(args: argparse.Namespace) -> Report:
    # Imported late, so that the other commands start without the kernels.
    from lite.backends import Place
    from lite.kernels.registry import kernels_of, open_backend, register_library, require_op
    from lite.progress import with_progress
    from lite.verification.conformance.kernels import check_kernel
    from lite.verification.conformance.life_cycle import CHECKS, check_life_cycle
    from lite.verification.conformance.op_cases import MAKERS

    if os.path.isfile(args.target) or os.path.dirname(args.target):
        place = Place(os.path.abspath(args.target))
        register_library(place.target, args.target)
    else:
        place = Place.of(args.target)
    backend = open_backend(place._replace(precision=args.precision))
    wanted = args.ops.replace(",", " ").split() if args.ops else sorted(MAKERS)
    for op_type in wanted:
        require_op(op_type)
    checks = [
        partial(check_kernel, op_type, backend, args.cases)
        for op_type in wanted
        if op_type in MAKERS and kernels_of(op_type, place.target)
    ]
    checks += [] if args.ops else [partial(check_life_cycle, name, backend) for name in CHECKS]
    outcomes = [check() for check in with_progress(checks, "Checking")]

    rows = [[x.name, *map(str, (x.passed, x.declined, len(x.failures)))] for x in outcomes]
    lines = table([["check", "passed", "declined", "failed"], *rows])
    lines += [f"{x.name}: {text}" for x in outcomes for text in x.failures[:_FAILURES_SHOWN]]
    passed, failed = sum(x.passed for x in outcomes), sum(len(x.failures) for x in outcomes)
    verdict = "does not conform" if failed else "conforms" if passed else "ran nothing"
    lines.append(f"{args.target} {verdict}: {passed} passed, and {failed} failed.")
    data = {"target": args.target, "checks": list(map(asdict, outcomes))}
    return Report(data, lines, failed=bool(failed) or not passed)
