"""List each op's kernels, or check and time them.

examples:
  lite kernels conv
  lite kernels --bench dense --shape 1024,1024 --threads 1
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lite.cli import options
from lite.cli.report import Report, table
from lite.errors import LiteError, UnsupportedError
from lite.wording import shape_text

if TYPE_CHECKING:
    from lite.backends import Backend
    from lite.kernels.measure.workloads import Workload


def _shape(text: str) -> tuple[int, ...]:
    return tuple(map(options.at_least(1), text.replace("x", ",").split(",")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", nargs="?", metavar="OP", help="just this op")
    parser.add_argument("--bench", action="store_true", help="check and time the kernels")
    parser.add_argument("--targets", help="such as cuda,host (all to list, host to time)")
    options.add_precision(parser)
    parser.add_argument(
        "--shape",
        action="append",
        type=_shape,
        metavar="1,56,56,64",
        help="the shape of OP's first input; may be repeated",
    )
    parser.add_argument("--threads", type=options.at_least(1), default=1, metavar="N", help="(1)")
    options.add_repeats(parser)


def execute(args: argparse.Namespace) -> Report:
    # Imported late, so that the other commands start without the kernels.
    from lite.backends import Place
    from lite.kernels.registry import open_backend, require_op, require_target, target_names
    from lite.ops import OPS

    everywhere = target_names()  # Loads the plug-ins, which may add ops.
    if args.op is not None:
        require_op(args.op)
    if args.shape and not (args.bench and args.op):
        raise LiteError("--shape needs --bench and an op, as in: --bench dense --shape 8,64")
    op_types = [args.op] if args.op else sorted(OPS)
    if args.bench:
        targets = options.places(args.targets or "host", args.precision)
        return _bench(op_types, [open_backend(target, args.threads) for target in targets], args)
    names = [Place.of(each).target for each in options.target_list(args.targets or "")]
    for name in names:
        require_target(name)
    return _listing(op_types, names or everywhere)


def _listing(op_types: Sequence[str], targets: Sequence[str]) -> Report:
    from lite.kernels.registry import kernels_of, target_names

    found = {op: [target for target in targets if kernels_of(op, target)] for op in op_types}
    rows = [["op", *targets]]
    for op, having in found.items():
        # Control flow has no kernel anywhere: it is the executor's own work.
        missing = "-" if any(kernels_of(op, each) for each in target_names()) else "executor"
        rows.append([op, *("yes" if target in having else missing for target in targets)])
    return Report({"targets": list(targets), "ops": found}, table(rows))


def _workloads(op_type: str, is_resized: bool) -> list[Workload]:
    """Variants that differ only in their shape are one variant once it is replaced."""
    from lite.kernels.measure.op_workloads import WORKLOADS

    distinct: dict[object, Workload] = {}
    for index, workload in enumerate(WORKLOADS):
        if workload.op_type == op_type:
            distinct.setdefault(workload.make if is_resized else index, workload)
    return list(distinct.values())


def _bench(
    op_types: Sequence[str], backends: Sequence[Backend], args: argparse.Namespace
) -> Report:
    from lite.kernels.registry import kernels_of
    from lite.progress import with_progress

    cases = [
        (workload, shape, backend)
        for op_type in op_types
        for workload in _workloads(op_type, is_resized=bool(args.shape))
        for shape in args.shape or [workload.shape]
        for backend in backends
        if kernels_of(op_type, backend.place.target)
    ]
    measured = [_measure(*case, args) for case in with_progress(cases, "Timing")]
    results = list(filter(None, measured))
    if not results:
        raise LiteError(f"there is nothing to time for {args.op or 'any op'} on these targets")
    rows = [["op", "variant", "shape", "target", "kernel", "time", "rate", "of peak", "at best"]]
    for each in results:
        shares = each["share_of_peak"], each["best_share_of_peak"]
        rows.append(
            [
                *(each["op"], each["variant"], shape_text(each["shape"])),
                *(each["target"], each["kernel"], f"{each['seconds'] * 1e6:.1f} us"),
                f"{each['rate']:.1f} {each['unit']}",
                *("-" if share is None else f"{share:.0%}" for share in shares),
            ]
        )
    lines = [*table(rows), "Every result agrees with reference."]
    if declined := len(measured) - len(results):
        lines.append(f"Variants that their target declines, which are left out: {declined}.")
    return Report({"threads": args.threads, "results": results}, lines)


def _measure(
    workload: Workload, shape: tuple[int, ...], backend: Backend, args: argparse.Namespace
) -> dict[str, Any] | None:
    from lite.kernels.measure.roofline import efficiency
    from lite.kernels.measure.timing import checked_kernel, repeated_seconds

    try:
        kernel, cost = checked_kernel(workload.call(shape), backend)
    except UnsupportedError:
        return None
    except (LiteError, ValueError) as error:  # NumPy refuses a huge shape with a ValueError.
        raise LiteError(f"{workload.op_type} at {shape_text(shape)}: {error}") from error
    times = repeated_seconds(kernel, args.warmup, args.repeats)
    seconds = statistics.median(times)
    return {
        "op": workload.op_type,
        "variant": workload.variant,
        "shape": list(shape),
        "target": backend.place.label,
        "kernel": kernel.name,
        "seconds": seconds,
        **cost._asdict(),
        **efficiency(cost, seconds, backend)._asdict(),
        "best_share_of_peak": efficiency(cost, min(times), backend).share_of_peak,
    }
