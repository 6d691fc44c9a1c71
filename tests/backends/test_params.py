"""lite_params.h reads what the converter writes, and refuses what it does not know."""

import ctypes
from dataclasses import dataclass

import numpy as np
import pytest

from lite import ops
from lite.format.codec import encode
from tests.backends.building import compile_library
from tests.support.single_op import before_guard_page

READER = """
#include <lite_params.h>
LITE_BACKEND_EXPORT int read_pool(const void* bytes, size_t size, int64_t* to) {
  lite_pool_param param;
  if (!lite_read_pool_param(lite_root_table(bytes, size), &param)) return 0;
  to[0] = param.kind, to[1] = param.ceil_mode, to[2] = to[3] = 0;
  const lite_list kernel = param.window.kernel, after = param.window.pad_after;
  for (size_t i = 0; i < kernel.count; ++i) to[2] ^= lite_int_at(kernel, i);
  for (size_t i = 0; i < after.count; ++i) to[3] ^= lite_dim_at(after, i);
  return 1;
}
"""
WINDOW = ops.Window((3, 8), (1, 1), (1, 1), (0, 0), (1, 4))


@dataclass(frozen=True)
class LaterPoolParam:
    kind: int
    window: ops.Window
    ceil_mode: bool
    added: int = 0


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("params")
    (folder / "reader.c").write_text(READER)
    library = ctypes.CDLL(compile_library(folder / "reader.c", folder / "libreader.so"))

    def fields(data):
        guarded, to = before_guard_page(np.frombuffer(data, np.uint8)), (ctypes.c_int64 * 4)()
        start, size = ctypes.c_void_p(guarded.ctypes.data), ctypes.c_size_t(len(data))
        return list(to) if library.read_pool(start, size, to) else None

    return fields


def test_fields_and_defaults_are_read(read):
    assert read(encode(ops.PoolParam(ops.PoolKind.AVERAGE, WINDOW, True), int)) == [1, 1, 11, 5]
    assert read(encode(ops.PoolParam(ops.PoolKind.MAX, WINDOW), int)) == [0, 0, 11, 5]


def test_a_later_field_or_value_is_refused(read):
    assert read(encode(LaterPoolParam(2, WINDOW, False), int)) == [2, 0, 11, 5]
    assert read(encode(LaterPoolParam(2, WINDOW, False, added=1), int)) is None
    assert read(encode(LaterPoolParam(len(ops.PoolKind), WINDOW, False), int)) is None


def test_damaged_bytes_are_never_read_past(read):
    data, rng = encode(ops.PoolParam(ops.PoolKind.AVERAGE, WINDOW), int), np.random.default_rng(0)
    assert all(read(data[:size]) is None for size in range(1, len(data) - 8))
    refused = 0
    for _ in range(2000):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        refused += read(damaged.tobytes()) is None
    assert refused > 500
