"""What a model's inputs and outputs stand for, where the runtime has no such type.

bfloat16 is held as float32, integers of 2 and 4 bits as bytes, and a string as its index among
`strings`. A map from classes to scores is a row of a matrix.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from lite.errors import LiteError

ATTACHMENT = "encodings"
BFLOAT16, STRING = "bfloat16", "string"
# Each encoding but STRING has its name in ml_dtypes.
CARRIERS = {
    BFLOAT16: "float32",
    "int4": "int8",
    "uint4": "uint8",
    "int2": "int8",
    "uint2": "uint8",
    STRING: "int64",
}


@dataclass
class Encodings:
    """By name. `map_keys` has the class of each column of the outputs that stand for maps."""

    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    strings: list[str] = field(default_factory=list)
    map_keys: dict[str, list[int] | list[str]] = field(default_factory=dict)

    def to_attachments(self) -> dict[str, bytes]:
        is_needed = self.inputs or self.outputs or self.map_keys
        return {ATTACHMENT: json.dumps(asdict(self)).encode()} if is_needed else {}

    @classmethod
    def from_attachments(cls, attachments: Mapping[str, bytes | memoryview]) -> Encodings:
        try:
            found = cls(**json.loads(bytes(attachments.get(ATTACHMENT, b"{}"))))
            if {*found.inputs.values(), *found.outputs.values()} - CARRIERS.keys():
                raise ValueError("a type is unknown")
        except (ValueError, TypeError, AttributeError) as error:
            raise LiteError(f"the file's {ATTACHMENT} are damaged or too new: {error}") from None
        return found
