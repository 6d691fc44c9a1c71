"""Saves a model as Paddle exports it, and what Paddle computes with it.

A recording is a folder with the model's files and `runs.npz`. Its keys are `RUN/in/NAME` and
`RUN/out/POSITION`, and the same with `@lod0` and so on for offsets. This runs on Python 3.7 too.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from tools.paddle_oracle.operands import SIZES, Operand

IS_FLUID = paddle.__version__.startswith("1.")
static = paddle.fluid if IS_FLUID else paddle.static
_utils = paddle.fluid.layers.utils if IS_FLUID else paddle.utils
_names = (paddle.fluid if IS_FLUID else paddle.utils).unique_name


def _executor() -> Any:
    if not IS_FLUID:
        paddle.enable_static()
    return static.Executor(static.cpu_places(1)[0])


def save_static(function: Callable[..., Any], operands: Sequence[Operand], folder: Path) -> None:
    executor, main, startup = _executor(), static.Program(), static.Program()
    if IS_FLUID:
        startup.random_seed = 1
    else:
        paddle.seed(0)
    with static.program_guard(main, startup), _names.guard():
        inputs = [
            static.data(f"x{i}", x.declared, x.dtype, len(x.lods and x.lods[0]))
            for i, x in enumerate(operands)
        ]
        outputs = _utils.flatten(function(*inputs))
        executor.run(startup)
        if IS_FLUID:
            static.io.save_inference_model(str(folder), [x.name for x in inputs], outputs, executor)
        else:
            static.save_inference_model(str(folder / "model"), inputs, outputs, executor)


def save_traced(function: Callable[..., Any], operands: Sequence[Operand], folder: Path) -> None:
    paddle.disable_static()
    specs = [static.InputSpec(x.declared, x.dtype, f"x{i}") for i, x in enumerate(operands)]
    save_layer(function, specs, folder)


def save_layer(layer: Any, specs: list[Any], folder: Path) -> None:
    paddle.jit.save(paddle.jit.to_static(layer, specs, full_graph=True), str(folder / "model"))


def feeds_for(operands: Sequence[Operand]) -> list[dict[str, Any]]:
    rng, feeds = np.random.RandomState(0), []
    for run in range(len(SIZES)):
        feed = {}
        for index, operand in enumerate(operands):
            feed[f"x{index}"] = operand.array(rng, run)
            for level, offsets in enumerate(operand.lods[run] if operand.lods else ()):
                feed[f"x{index}@lod{level}"] = np.array(offsets)
        feeds.append(feed)
    return feeds


def _tensor(feed: Mapping[str, Any], name: str) -> Any:
    lengths = [np.diff(each).tolist() for key, each in feed.items() if key.startswith(f"{name}@")]
    return (
        static.create_lod_tensor(feed[name], lengths, static.CPUPlace()) if lengths else feed[name]
    )


def record_runs(model: Path, feeds: Sequence[Mapping[str, Any]], folder: Path) -> None:
    """`model` is a folder, or from Paddle 2 on a prefix. The results come from its files."""
    executor, arrays = _executor(), {}
    load = (static.io if IS_FLUID else static).load_inference_model
    with static.scope_guard(static.Scope()):
        program, names, outputs = load(str(model), executor)
        for run, feed in enumerate(feeds):
            tensors = {name: _tensor(feed, name) for name in names}
            results = executor.run(program, tensors, outputs, return_numpy=False)
            arrays.update({f"{run}/in/{k}": v for k, v in feed.items() if k.split("@")[0] in names})
            for index, result in enumerate(results):
                arrays[f"{run}/out/{index}"] = np.array(result)
                for level, offsets in enumerate(result.lod()):
                    arrays[f"{run}/out/{index}@lod{level}"] = np.array(offsets)
    np.savez(folder / "runs.npz", **arrays)


def drop_debugging_data(folder: Path) -> None:
    """Removes the exporter's stack traces and pickles."""
    for path in folder.glob("*.info"):
        path.unlink()
    for path in (*folder.glob("*.pdmodel"), *folder.glob("__model__")):
        schema = (paddle.fluid if IS_FLUID else paddle.base).proto.framework_pb2
        program = schema.ProgramDesc.FromString(path.read_bytes())
        for op in (op for block in program.blocks for op in block.ops):
            for attribute in op.attrs:
                if attribute.name == "op_callstack":
                    del attribute.strings[:]
        path.write_bytes(program.SerializeToString())
