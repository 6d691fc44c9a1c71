"""The protobuf messages of Paddle's graphs and tensors, with the fields that inference needs."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

# Each field is its number, type and name, and `*` repeats it. Enums are read as numbers, and text
# as bytes, so that no value is lost or refused.
_MESSAGES = {
    "Tensor": "1 int32 element, 2 int64* dims",
    "Dense": "1 Tensor tensor, 2 int32 lod_levels",
    "Type": "1 int32 kind, 3 Dense dense",
    "Variable": "1 bytes name, 2 Type type, 3 bool persistable",
    "Scalar": "2 bool flag, 3 int64 integer, 4 double number",
    "Attribute": """1 bytes name, 2 int32 type, 3 int32 int, 4 float float, 5 bytes string,
        6 int32* ints, 7 float* floats, 8 bytes* strings, 10 bool flag, 11 bool* flags,
        12 int32 block, 13 int64 long, 14 int32* blocks, 15 int64* longs, 16 double* doubles,
        17 bytes variable, 18 bytes* variables, 19 double double, 20 Scalar scalar,
        21 Scalar* scalars""",
    "Slot": "1 bytes name, 2 bytes* variables",
    "Op": "1 Slot* inputs, 2 Slot* outputs, 3 bytes type, 4 Attribute* attributes",
    "Block": "3 Variable* variables, 4 Op* ops",
    "Version": "1 int64 number",
    "Program": "1 Block* blocks, 4 Version version",
}
# The field that holds an attribute's value, by the attribute's type.
VALUE_FIELDS = {
    0: "int", 1: "float", 2: "string", 3: "ints", 4: "floats", 5: "strings", 6: "flag", 7: "flags",
    8: "block", 9: "long", 10: "blocks", 11: "longs", 12: "doubles", 13: "variable",
    14: "variables", 15: "double", 16: "scalar", 17: "scalars",
}  # fmt: skip


def _classes() -> dict[str, Any]:
    file = FileDescriptorProto(name="paddle.proto", package="paddle")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, kind, field_name in map(str.split, fields.split(",")):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            kind = kind.removesuffix("*")
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".paddle.{kind}"
            else:
                field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _classes()
ProgramMessage, TensorMessage = _CLASSES["paddle.Program"], _CLASSES["paddle.Tensor"]
