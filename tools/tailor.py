"""Builds a liblite that holds only the kernels that the given .lite files need."""

from __future__ import annotations

import argparse
import dataclasses
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import lite
from lite import _native, ops
from lite.format import schema
from lite.format.codec import decode
from lite.format.reader import read_tables
from lite.ir.types import DType
from lite.ops.fn_traits import Cost
from lite.ops.winograd import FLOAT_WINOGRAD
from lite.runtime.loading import open_file
from lite.runtime.model import LoadedModel
from tools.native_build import build_library, shared_library
from tools.web.package import build_package, modules_in

# A model that lacks one of these still runs, on the general microkernels.
FAST_PATHS = {
    "winograd",
    "wide_depthwise",
    "wide_steps",
    "uncommon_steps",
    "register_prelu",
    "gemv",
}
# Parts of the runtime that are there unless LITE_OMIT names them.
FEATURES = {
    "attachments",
    "caches",
    "control_flow",
    "devices",
    "entry_points",
    "plugins",
    "profiler",
    "register_prelu",
    "state",
    "text",
    "typed_reduce",
    "uncommon_steps",
}
_COMMON_STEPS = {ops.Fn.ADD, ops.Fn.MUL, ops.Fn.CLIP, ops.Fn.HARD_SWISH}
_CONTROL_OPS = {"if", "loop", "carry", "read_dims"}
_MAX_CHAIN = 4608  # As kMaxChain, past which a sum is made in blocks.
_GEMM_OPS = (ops.DenseParam, ops.ConvParam, ops.ConvTransposeParam)


def _fast_paths(record: object) -> Iterator[str]:
    if isinstance(record, _GEMM_OPS) and record.channels <= 2:
        yield "gemv"
    if isinstance(record, ops.AttentionParam):
        yield "gemv"
    widens = getattr(record, "arithmetic", None) == ops.Arithmetic.FLOAT32
    if isinstance(record, ops.ConvParam) or (widens and isinstance(record, ops.QuantizedConvParam)):
        if FLOAT_WINOGRAD.tiles_for(record.window, record.groups):
            yield "winograd"
    elif isinstance(record, ops.DepthwiseConvParam):
        if record.window.kernel[-1] > 3 or record.window.taps > _MAX_CHAIN:
            yield "wide_depthwise"
    elif isinstance(record, ops.Step) and record.fn == ops.Fn.PRELU:
        yield from ("register_prelu", "uncommon_steps")
    elif isinstance(record, ops.Step) and record.fn.traits.cost == Cost.TRANSCENDENTAL:
        yield "wide_steps"
    elif isinstance(record, ops.Step) and record.fn not in _COMMON_STEPS:
        yield "uncommon_steps"


def _kernels_within(record: object) -> Iterator[str]:
    """The kernels that a param calls on, besides its op's own."""
    yield from _fast_paths(record)
    if isinstance(record, ops.FusedLayer):
        yield record.type
        yield from _kernels_within(record.param)
    elif isinstance(record, ops.Step):
        if record.dtype != DType.FLOAT32 or not _native.has_vector_step(record.fn):
            yield "typed_steps"
    elif isinstance(record, tuple):
        for item in record:
            yield from _kernels_within(item)
    elif dataclasses.is_dataclass(record):
        yield from _kernels_within(tuple(vars(record).values()))


def _kernels_of(model: schema.Model) -> Iterator[str]:
    op_types = _native.host_op_types()
    for op in (op for block in model.blocks for op in block.ops):
        if op.type in _CONTROL_OPS:
            yield "control_flow"
        if op.type not in op_types or op.is_view:
            continue
        param: object = decode(ops.OPS[op.type].param_type, op.param, model.registers)
        yield from (op.type, *_kernels_within(param))
        is_float = all(model.values[index].dtype == DType.FLOAT32 for index in op.outputs)
        if op.type == "matmul" and not is_float:
            yield "typed_matmul"
        if isinstance(param, ops.ReduceParam) and (
            not is_float or param.kind == ops.ReduceKind.PROD
        ):
            yield "typed_reduce"
    if model.states:
        yield "state"
    if model.attachments:
        yield "attachments"
    if any(each.name == "tokenizer" for each in model.attachments):
        yield "text"
    if model.sequences:
        yield from ("caches", "state")
    if len(model.entries) > 1:
        yield "entry_points"


def needed_kernels(path: Path) -> set[str]:
    """Those of every op, in any branch of any entry point, and the features that they need."""
    file = open_file(path)
    entries = [file.entry(index) for index in range(len(file.entry_names()))]
    for entry in entries:
        LoadedModel(entry, "host", 1)  # Refuses a damaged file.
    return {kernel for entry in entries for kernel in _kernels_of(read_tables(entry))}


def tailor(args: argparse.Namespace) -> None:
    if args.web and args.isas:
        raise lite.LiteError(
            "--web takes no --isas, since a page fetches only the set that it uses"
        )
    asked = {"prepare_image"} if args.pictures else set()
    asked |= {"devices", "plugins"} if args.backends else set()
    needed = asked.union(*map(needed_kernels, args.models))
    kernels = sorted(needed - FEATURES) or ["none"]
    options = [f"-DLITE_KERNELS={','.join(kernels)}", f"-DLITE_ISAS={args.isas}"]
    options.append(f"-DLITE_OMIT={','.join(sorted(FEATURES - needed))}")
    options.append(f"-DLITE_SMALL={not args.for_speed}")
    if args.toolchain:
        options.append(f"-DCMAKE_TOOLCHAIN_FILE={args.toolchain.resolve()}")
    print(f"kernels: {', '.join(kernels)}", flush=True)
    build = build_package if args.web else build_library
    with tempfile.TemporaryDirectory() as scratch:
        build((args.build_dir or Path(scratch)).resolve(), args.output.resolve(), options)
    for library in modules_in(args.output) if args.web else [shared_library(args.output)]:
        print(f"{library}: {library.stat().st_size:,} bytes")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL.lite")
    parser.add_argument("-o", "--output", required=True, type=Path, help="where to install it")
    parser.add_argument("--isas", default="", help="such as neon or scalar,avx2 (default: all)")
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--toolchain", type=Path, help="a CMake toolchain file")
    target.add_argument("--web", action="store_true", help="build the npm package instead")
    parser.add_argument("--pictures", action="store_true", help="keep lite_prepare_image")
    parser.add_argument("--backends", action="store_true", help="keep plug-in backends")
    parser.add_argument("--for-speed", action="store_true", help="compile as the full library is")
    parser.add_argument("--build-dir", type=Path, help="keep the objects here, for the next build")
    try:
        tailor(parser.parse_args(argv))
    except (lite.LiteError, OSError) as error:
        sys.exit(f"tailor: {error}")


if __name__ == "__main__":
    main()
