"""What a session tells of its model. A converted file carries it in its metadata."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from lite.format.encodings import Encodings

_METADATA_KEY = "lite.compat.onnxruntime"
_TYPE_NAMES = {"float32": "float", "float64": "double", "object": "string"}


def type_name(element: str) -> str:
    return f"tensor({_TYPE_NAMES.get(element, element)})"


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A free size is its name, or None if it has none."""

    name: str
    type: str
    shape: list[int | str | None]

    @classmethod
    def of(cls, name: str, dtype: np.dtype[Any], shape: Sequence[int | str | None]) -> NodeArg:
        return cls(name, type_name(dtype.name), list(shape))


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str] = field(default_factory=dict)
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 2**63 - 1  # onnxruntime's value for a model that states none.


@dataclass(frozen=True)
class Interface:
    """`data_files` has the digest of each file that the source keeps weights in."""

    inputs: list[NodeArg]
    outputs: list[NodeArg]
    metadata: ModelMetadata
    data_files: dict[str, str]

    def decoded(self, encodings: Encodings) -> Interface:
        """With the types that the model declares, in place of those that hold them."""

        def decoded(arg: NodeArg, types: Mapping[str, str]) -> NodeArg:
            return replace(arg, type=type_name(types[arg.name])) if arg.name in types else arg

        def as_map(arg: NodeArg) -> NodeArg:
            key = "string" if isinstance(encodings.map_keys[arg.name][0], str) else "int64"
            return NodeArg(arg.name, f"seq(map({key},tensor(float)))", [])

        outputs = [
            as_map(arg) if arg.name in encodings.map_keys else decoded(arg, encodings.outputs)
            for arg in self.outputs
        ]
        inputs = [decoded(arg, encodings.inputs) for arg in self.inputs]
        return replace(self, inputs=inputs, outputs=outputs)

    def to_metadata(self) -> dict[str, str]:
        return {_METADATA_KEY: json.dumps(asdict(self))}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> Interface | None:
        if _METADATA_KEY not in metadata:
            return None
        stored = json.loads(metadata[_METADATA_KEY])
        inputs, outputs = ([NodeArg(**arg) for arg in stored[key]] for key in ("inputs", "outputs"))
        return cls(inputs, outputs, ModelMetadata(**stored["metadata"]), stored["data_files"])
