"""Which layers get sparse weights, and that they stay the layers that they were."""

import numpy as np
import pytest
from onnx import TensorProto

import lite
from lite.cli.main import main
from lite.convert import compile_graph
from tests.passes.graphs import Net, optimized, random_feeds
from tests.support.conversion import assert_like_onnxruntime, converted, op_types, randoms
from tests.support.onnx_models import make_model, node, relative_error, run_onnxruntime, save
from tests.support.pruned_models import pruned, pruned_bottleneck, pruned_dense


def is_sparse(shape, channels, density):
    n = Net()
    x = n.input(*(n.free(int(size)) if isinstance(size, str) else size for size in shape))
    return optimized(n.outputs(pruned_dense(n, x, channels, density=density))) == ["sparse_dense"]


@pytest.mark.parametrize(
    ("shape", "channels", "density", "expected"),
    [
        ((1, 14, 14, 128), 256, 0.3, True),
        ((1, 14, 14, 128), 256, 0.5, False),
        ((1, 14, 14, 16), 16, 0.2, False),  # The transposes would outweigh the products.
        ((1, 256), 256, 0.2, False),  # One row fills no vector.
        ((1, 512), 512, 0.02, True),
        ((1, "14", "14", 128), 256, 0.3, True),
        ((1, "128", 512), 512, 0.3, False),  # A free sequence may be of one token.
        ((1, "128", 512), 512, 0.05, True),
        ((64, 4700), 64, 0.1, False),
    ],
)
def test_the_weights_and_the_rows_decide(shape, channels, density, expected):
    assert is_sparse(shape, channels, density) == expected


def test_sparse_layers_join_chains_and_keep_their_bits_on_any_threads(monkeypatch):
    monkeypatch.setenv("LITE_CORES", "8")
    n = Net()
    graph = n.outputs(pruned_bottleneck(n))
    assert [each for each in optimized(graph) if "dense" in each] == [
        "sparse_dense add clip",
        "sparse_dense add",
        "sparse_dense",
    ]
    assert len(graph.nodes[0].param.layers) == 3
    feeds, file = random_feeds(graph, 5), compile_graph(graph, passes=False)
    np.testing.assert_equal(*(lite.load(file, threads=count).run(feeds) for count in (1, 3)))


def test_weights_that_another_layer_needs_whole_are_stored_once():
    n = Net()
    layers = [pruned_dense(n, n.input(rows, 256), 256) for rows in (100, 1)]
    assert optimized(n.outputs(*layers)) == ["dense", "dense"]


def _pointwise(dtype=np.float32, density=0.2):
    nodes = [
        node("Cast", "stored", "w", to=TensorProto.FLOAT),
        node("Conv", "x w bias", "sums"),
        node("Relu", "sums"),
    ]
    weights = {"stored": pruned(384, 200, 1, 1, density=density).astype(dtype)}
    return make_model(nodes, {"x": (1, 200, 7, 7)}, "y", weights | {"bias": randoms(384)})


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_pruned_convolution_matches_onnxruntime_from_a_smaller_file(dtype):
    model = _pointwise(dtype)
    assert_like_onnxruntime(model, {"x": randoms(1, 200, 7, 7)})
    file, whole = converted(model), converted(_pointwise(dtype, density=1))
    assert b"sparse_dense" in file and b"sparse_dense" not in whole
    assert len(file) < 0.6 * len(whole)
    assert (file[8], whole[8]) == (2, 1), "an old runtime must refuse the file by its version"


def test_a_pruned_matrix_product_is_sparse_too():
    model = make_model([node("MatMul", "x w")], {"x": (64, 200)}, "y", {"w": pruned(200, 99)})
    assert op_types(model) == ["sparse_dense"]
    assert_like_onnxruntime(model, {"x": randoms(64, 200)})


def test_quantizing_comes_first(tmp_path):
    source, feed = save(_pointwise(), tmp_path), {"x": randoms(1, 200, 7, 7)}
    lite.optimize(source, tmp_path / "int8.lite", quantize="int8", calibration=[feed])
    assert b"sparse_dense" not in (tmp_path / "int8.lite").read_bytes()
    y = lite.load(tmp_path / "int8.lite").run(feed)["y"]
    assert 1e-4 < relative_error(y, run_onnxruntime(source, feed)["y"]) < 0.05


def test_verify_accepts_it(tmp_path):
    source = save(_pointwise(), tmp_path)
    lite.optimize(source, tmp_path / "model.lite")
    assert not main(["verify", str(source), str(tmp_path / "model.lite")])
