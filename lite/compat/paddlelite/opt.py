"""Paddle-Lite's converter class."""

from __future__ import annotations

from collections.abc import Sequence

import lite
from lite.compat.paddlelite.configs import AnyPath, SourceSettings, converted_path
from lite.compat.paddlelite.places import targets_named
from lite.errors import LiteError, UnsupportedError

MODEL_TYPES = ("naive_buffer", "protobuf")
# Both store weights in fewer bits and compute in float32, as Paddle-Lite's do.
QUANT_TYPES = {"QUANT_INT8": "int8-weights", "QUANT_INT16": "fp16"}


def quantize_mode(quant_model: bool, quant_type: str, enable_fp16: bool) -> str | None:
    return QUANT_TYPES[quant_type] if quant_model else "fp16" if enable_fp16 else None


class Opt(SourceSettings):
    def __init__(self) -> None:
        self._targets, self._stem = ["host"], ""
        self._quant_model, self._quant_type, self._fp16 = False, "QUANT_INT16", False
        self._shapes: dict[str, Sequence[int | None]] = {}

    def set_valid_places(self, names: str) -> None:
        self._targets = targets_named(names.replace(",", " ").split())

    def set_optimize_out(self, stem: AnyPath) -> None:
        self._stem = converted_path(stem)

    def set_model_type(self, model_type: str) -> None:
        """Lite has one format, whichever is asked for."""
        if model_type not in MODEL_TYPES:
            raise LiteError(f"the model type must be one of {MODEL_TYPES}, got {model_type!r}")

    def set_quant_model(self, quant_model: bool) -> None:
        self._quant_model = quant_model

    def set_quant_type(self, quant_type: str) -> None:
        if quant_type not in QUANT_TYPES:
            raise LiteError(f"the quant type must be one of {[*QUANT_TYPES]}, got {quant_type!r}")
        self._quant_type = quant_type

    def enable_fp16(self) -> None:
        self._fp16 = True

    def set_input_shape(self, name: str, shape: Sequence[int | None]) -> None:
        """Lite's own addition, for `--input-shape`. None frees a size."""
        self._shapes[name] = shape

    def run(self) -> None:
        if not self._stem:
            raise LiteError("no output is named: call set_optimize_out")
        mode = quantize_mode(self._quant_model, self._quant_type, self._fp16)
        lite.optimize(
            self.source(),
            self._stem,
            input_shapes=self._shapes,
            quantize=mode,
            targets=self._targets,
        )

    def run_optimize(
        self,
        model_dir: AnyPath,
        model_file: AnyPath,
        param_file: AnyPath,
        model_type: str,
        valid_places: str,
        optimize_out: AnyPath,
    ) -> None:
        self.set_model_dir(model_dir)
        self.set_model_file(model_file)
        self.set_param_file(param_file)
        self.set_model_type(model_type)
        self.set_valid_places(valid_places)
        self.set_optimize_out(optimize_out)
        self.run()

    def check_if_model_supported(self, print_ops_info: bool = True) -> None:
        from lite.compat.paddlelite.op_lists import count_ops, obstacle

        if print_ops_info:
            print(*(f"{op!r}: {n}" for op, n in count_ops(self.source()).items()), sep="\n")
        if problem := obstacle(self.source(), self._shapes, self._targets):
            raise UnsupportedError(problem)

    def print_supported_ops(self) -> None:
        from lite.compat.paddlelite.op_lists import supported_ops

        print(*supported_ops(), sep="\n")

    print_all_ops = print_supported_ops

    def version(self) -> str:
        return f"Lite {lite.__version__}"
