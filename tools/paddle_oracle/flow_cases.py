"""Python's own control flow and lists, as `paddle.jit.to_static` translates them."""

from typing import Any

import paddle as p

from tools.paddle_oracle.operands import Cases, floats, given


def if_else(x: Any, sign: Any) -> Any:
    if sign > 0:
        y, z = x * 2, p.tanh(x)
    else:
        y, z = x - 1, x
    return y, z + y


def if_alone(x: Any, sign: Any) -> Any:
    if sign > 0:
        x = p.concat([x, x])
    return x + 1


def early_return(x: Any, sign: Any) -> Any:
    if sign > 0:
        return x * 3
    if x.sum() > 0:
        return x + 1
    return x - 1


def if_on_a_size(x: Any) -> Any:
    return x[1:] if p.shape(x)[0] > 1 else x * 5


def while_loop(x: Any, count: Any) -> Any:
    step, y = p.zeros([1], "int64"), x * 0.5
    while step < count:
        x, y, step = y, p.tanh(x + y), step + 1
    return x, y, step


def loop_with_break(x: Any, count: Any) -> Any:
    for step in range(count + 4):
        if step == 1:
            continue
        x = x * 1.5
        if x.abs().max() > 5:
            break
    return x


def nested_loops(x: Any, count: Any) -> Any:
    for outer in range(count):
        for _ in range(outer + 1):
            x = p.sin(x) + 0.5
    return x


def growing_value(x: Any, count: Any) -> Any:
    for _ in range(count):
        x = p.concat([x, x[-1:] * 2])
    return x


def list_of_rows(x: Any) -> Any:
    totals, total = [], p.zeros([4])
    for row in range(p.shape(x)[0]):
        total = total + p.gather(x, row).reshape([4])
        totals.append(total)
    return p.stack(totals, 1), p.concat(totals), totals[-1] + totals[0]


def array_by_hand(x: Any) -> Any:
    zero = p.zeros([1], "int64")
    array = p.tensor.array_write(x, zero)
    p.tensor.array_write(x * 2, zero + 1, array)
    return p.tensor.array_read(array, zero + 1), p.tensor.array_length(array)


def in_place(x: Any) -> Any:
    y = x + 1
    y[:, 1] = 0
    y[:, 2:] = y[:, :2] * 2
    return y


def by_tensors(x: Any, rows: Any) -> Any:
    return x[rows], x[:, rows], x[rows, rows], x[x > 0], x[x[:, 0] > 0]


def assigned_by_tensors(x: Any, rows: Any) -> Any:
    masked, listed = x + 0, x + 0
    masked[x > 0] = 5.0
    listed[rows] = x[:2] * 2
    return masked, listed


def checked(x: Any) -> Any:
    assert x.abs().sum() > 0
    return x * 2


class TableDecoder(p.nn.Layer):  # type: ignore[misc]
    """Greedy decoding with attention, as PaddleOCR's table and formula heads have it."""

    def __init__(self) -> None:
        super().__init__()
        self.cell, self.score, self.head = p.nn.GRUCell(9, 4), p.nn.Linear(4, 1), p.nn.Linear(4, 5)

    def forward(self, x: Any, count: Any) -> Any:
        batch = p.shape(x)[0]
        hidden, token = p.zeros([batch, 4]), p.zeros([batch], "int64")
        scores = p.zeros([batch, 4, 5])
        for step in range(count + 1):
            shares = p.nn.functional.softmax(self.score(p.tanh(x + hidden.unsqueeze(1))), 1)
            context = p.matmul(shares.transpose([0, 2, 1]), x).squeeze(1)
            hidden, _ = self.cell(p.concat([context, p.nn.functional.one_hot(token, 5)], 1), hidden)
            logits = self.head(hidden)
            scores[:, step, :] = logits
            token = logits.argmax(1)
            if (token == 4).all():
                break
        return scores, token


MATRIX, SIGN, COUNT = floats("n", 4), given([1], [-1], "int64"), given([3], [0], "int64")

# Not a decorator, which would be translated along with its function.
CASES = Cases()
CASES.add("if_else", if_else, MATRIX, SIGN)
CASES.add("if_alone", if_alone, MATRIX, SIGN)
CASES.add("early_return", early_return, MATRIX, SIGN)
CASES.add("if_on_a_size", if_on_a_size, MATRIX)
CASES.add("while_loop", while_loop, MATRIX, COUNT)
CASES.add("loop_with_break", loop_with_break, MATRIX, COUNT)
CASES.add("nested_loops", nested_loops, MATRIX, COUNT)
CASES.add("growing_value", growing_value, MATRIX, COUNT)
CASES.add("list_of_rows", list_of_rows, floats("m", 4))
CASES.add("array_by_hand", array_by_hand, MATRIX)
CASES.add("in_place", in_place, MATRIX)
CASES.add("by_tensors", by_tensors, floats("m", 4), given([2, 0], [1, 1], "int64"))
CASES.add(
    "assigned_by_tensors", assigned_by_tensors, floats("m", 4), given([2, 0], [1, 2], "int64")
)
CASES.add("checked", checked, MATRIX)
p.seed(0)
CASES.add("table_decoder", TableDecoder(), floats("n", "m", 4), COUNT)
