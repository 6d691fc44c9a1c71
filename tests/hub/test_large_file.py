"""A model over protobuf's 2 GB limit, with tensors that lie beyond 2**31 bytes in both files."""

import numpy as np
from onnx import TensorProto

import lite
from tests.support.conversion import randoms
from tests.support.onnx_models import make_model, node, save

ROWS, WIDTH = 560_000, 1024


def test_a_model_over_2_gb(tmp_path):
    ids, weights = np.array([0, 524_288, ROWS - 1]), randoms(WIDTH, 8)
    rows, table_bytes = randoms(len(ids), WIDTH), ROWS * WIDTH * 4
    with open(tmp_path / "data", "wb") as file:
        for row, data in (*zip(ids, rows, strict=True), (ROWS, weights)):
            file.seek(row * WIDTH * 4)
            file.write(data.tobytes())
    model = make_model([node("Gather", "table ids", "g"), node("MatMul", "g w")], {"ids": ids})
    for name, shape, offset in (("table", (ROWS, WIDTH), 0), ("w", weights.shape, table_bytes)):
        tensor = model.graph.initializer.add(name=name, dims=shape, data_type=TensorProto.FLOAT)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="data")
        tensor.external_data.add(key="offset", value=str(offset))
    output = tmp_path / "model.lite"
    assert lite.optimize(save(model, tmp_path), output).file_bytes > 2**31
    predictor = lite.load(output)
    output.unlink()
    np.testing.assert_allclose(predictor.run({"ids": ids})["y"], rows @ weights, atol=1e-3)
