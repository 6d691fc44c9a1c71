import os
import struct
import zlib
from types import MappingProxyType

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.format.header import FORMAT_VERSION, HEADER_SIZE
from lite.ops import DType, Fn
from tests.support.onnx_models import make_model, node, save
from tests.support.runtime_models import assert_same, build, classifier, function, images

X = images()["x"]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def with_version(data, version):
    fields = data[:8] + struct.pack("<I", version) + data[12 : HEADER_SIZE - 4]
    return fields + struct.pack("<I", zlib.crc32(fields)) + data[HEADER_SIZE:]


DAMAGE = {
    "the file is empty": lambda data: b"",
    "cut off inside its header": lambda data: data[:20],
    r"cut off: it has \d+ of \d+ bytes": lambda data: data[:-1],
    "2 bytes follow its end": lambda data: data + b"\r\n",
    "not a .lite file. Convert": lambda data: b"\x08\x08\x12\x07pytorch" * 20,
    "not a .lite file": lambda data: data.replace(b"\r\n", b"\n"),
    "the header is damaged": lambda data: flipped(data, 20),
    "the graph is damaged": lambda data: flipped(data, HEADER_SIZE + 40),
    "newer than .* upgrade lite-runtime": lambda data: with_version(data, FORMAT_VERSION + 1),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_is_named_with_its_cause(cause, tmp_path):
    data, path = DAMAGE[cause](classifier()), tmp_path / "bad model.lite"
    path.write_bytes(data)
    with pytest.raises(LiteError, match=f"cannot load '.*bad model.lite': .*{cause}"):
        lite.load(path)
    with pytest.raises(LiteError, match=f"cannot load the model's bytes: .*{cause}"):
        lite.load(data)


def test_no_cut_and_no_damaged_byte_goes_unnoticed():
    data = classifier()
    (graph_size, weights_offset) = struct.unpack_from("<QQ", data, 16)
    for at in range(0, len(data), 3):
        with pytest.raises(LiteError):
            lite.load(data[:at])
        if not HEADER_SIZE + graph_size <= at < weights_offset:  # Nothing reads the padding.
            with pytest.raises(LiteError):
                lite.load(flipped(data, at)).verify_weights()


@pytest.mark.parametrize("count", [2399, 2401, 2404, 3248, 3253, 5296, 100_003])
def test_long_weights_have_the_checksum_of_zlib(count, tmp_path):
    weights = {"w": np.random.default_rng(0).standard_normal(count, "f")}
    source = make_model([node("Add", "x w")], {"x": (count,)}, "y", weights)
    lite.optimize(save(source, tmp_path), tmp_path / "long.lite")
    data = (tmp_path / "long.lite").read_bytes()
    lite.load(data).verify_weights()
    for at in (-1, -4801, -4 * count):
        with pytest.raises(LiteError, match="weights are damaged"):
            lite.load(flipped(data, len(data) + at)).verify_weights()


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for source, cause in [
        (tmp_path / "absent.lite", "absent.lite': No such file"),
        (tmp_path, "it is a folder"),
        (tmp_path / "pipe", "not a regular file"),
        ("a\0b", "NUL character"),
        (memoryview(classifier())[::2], "not contiguous"),
        (None, "takes a path or bytes, got NoneType"),
    ]:
        with pytest.raises(LiteError, match=cause):
            lite.load(source)


def test_every_form_of_source_loads(tmp_path):
    (path := tmp_path / os.fsdecode(b"mod\xe8le \xe6\xa8\xa1.lite")).write_bytes(classifier())
    expected, buffer = lite.load(classifier()).run({"x": X}), bytearray(classifier())
    unaligned = memoryview(b"\0" + classifier())[1:]
    predictors = list(map(lite.load, [path, str(path), buffer, unaligned]))
    buffer[:] = b""
    for predictor in predictors:
        assert_same(predictor.run({"x": X}), expected)


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", 10**6])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(LiteError, match="threads must be a whole number"):
        lite.load(classifier(), threads=threads)


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({"image": X}, "no input 'image': its inputs are 'x'"),
        ({"x": X, "y": X}, "no input 'y'"),
        ({}, "input 'x' is missing"),
        (X, r"run takes a dict of arrays \('x'\), got ndarray"),
        ({"x": X.astype("d")}, "dtype must be float32, got float64. Convert it with astype"),
        ({"x": None}, "dtype must be float32, got object"),
        ({"x": "cat.jpg"}, "dtype must be float32, got str"),
        ({"x": [[1.0], [1.0, 2.0]]}, "input 'x' is not an array"),
        ({"x": X[0]}, r"rank must be 4 \(shape \?x3x\?x\?\), got rank 3 .* batch axis missing"),
        ({"x": np.ones((1,) * 9, "f")}, "rank must be 4, got 9"),
        ({"x": X.transpose(0, 2, 3, 1)}, "axis 1 must be 3, got 6 .* channels-last"),
        ({"x": np.ones((0, 3, 2 * 10**9, 1), "f")}, "axis 2 must be from 0 to"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_input_is_explained_and_the_predictor_works_afterwards(feeds, cause):
    predictor = lite.load(classifier())
    expected = predictor.run({"x": X})
    with pytest.raises(LiteError, match=cause):
        predictor.run(feeds)
    assert_same(predictor.run({"x": X}), expected)


def test_sizes_that_do_not_fit_each_other_are_shown():
    predictor = lite.load(
        build(lambda add, a, b: {"y": add(function(Fn.ADD, 2), a, b)}, a=("n",), b=("m",))
    )
    for _ in range(2):
        with pytest.raises(LiteError, match=r"the inputs \('a' 2, 'b' 3\) do not fit the model"):
            predictor.run({"a": [1, 2], "b": [1, 2, 3]})
    assert predictor.run({"a": [1, 2], "b": [3, 4]})["y"].tolist() == [4, 6]


def unaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


ODD_ARRAYS = {
    "column-major": np.asfortranarray,
    "strided": lambda x: x.repeat(2, 3)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(">f4"),
    "subclass": lambda x: x.view(np.recarray),
    "buffer": memoryview,
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("kind", ODD_ARRAYS)
def test_an_odd_array_works_like_a_clean_one(kind):
    predictor, odd = lite.load(classifier()), ODD_ARRAYS[kind](X.copy())
    clean = np.array(odd, np.float32, order="C")
    assert_same(predictor.run({"x": odd}), predictor.run(MappingProxyType({"x": clean})))
    np.testing.assert_array_equal(odd, clean)


def test_plain_numbers_must_fit_the_dtype():
    predictor = lite.load(build(lambda add, x: {"y": x}, x=(DType.INT32, ("n",))))
    assert predictor.run({"x": [1, -2]})["y"].tolist() == [1, -2]
    assert predictor.run({"x": []})["y"].shape == (0,)
    for values in ([1.5], [2**31], [True]):
        with pytest.raises(LiteError, match="dtype must be int32"):
            predictor.run({"x": values})


@pytest.mark.parametrize("size", ["?", "None", -1, None])
def test_free_sizes_with_a_meaningless_name_are_independent(size, tmp_path):
    source = save(make_model([node("Relu", "x")], {"x": (1, 3, size, size)}), tmp_path)
    lite.optimize(source, tmp_path / "model.lite")
    result = lite.load(tmp_path / "model.lite").run({"x": X[:1]})["y"]
    np.testing.assert_array_equal(result, np.maximum(X[:1], 0))
