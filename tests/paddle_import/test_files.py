"""Finding a model's files, and saying what is wrong with them."""

import os
import pickle
import shutil

import pytest

import lite
from lite import LiteError
from lite.importers.paddle.schema import ProgramMessage
from tests.paddle_import.recordings import (
    MODELS,
    NAIVE_BUFFER,
    WORD2VEC,
    assert_matches,
    example,
    load,
)

GRAPHS = {"protobuf": "model.pdmodel", "pir": "model.json"}


@pytest.fixture(params=GRAPHS)
def graph(request, tmp_path):
    folder = shutil.copytree(MODELS / request.param / "lstm", tmp_path / "模型 (1)")
    return folder / GRAPHS[request.param]


def assert_refused(source, message):
    output = source.parent / "out.lite"
    with pytest.raises(LiteError, match=message):
        lite.optimize(source, output)
    assert not output.exists()


@pytest.mark.parametrize("stem", ["model", "inference", "my.net"])
def test_any_of_a_models_names_will_do(graph, stem):
    folder = graph.parent
    feed, expected = example(folder / "io.npz")
    graph = graph.rename(folder / (stem + graph.suffix))
    parameters = (folder / "model.pdiparams").rename(folder / f"{stem}.pdiparams")
    (folder / "config.json").write_text("{}")
    for source in (folder, graph, parameters, folder / stem):
        (actual,) = load(source, passes=False).run(feed).values()
        assert_matches(actual, expected)


@pytest.mark.parametrize("name", ["__params__", "params"])
def test_a_fluid_folder_with_combined_parameters(tmp_path, name):
    shutil.copy(WORD2VEC / "__model__", tmp_path)
    weights = sorted(path for path in WORD2VEC.iterdir() if path.name != "__model__")
    (tmp_path / name).write_bytes(b"".join(path.read_bytes() for path in weights))
    feed, expected = example(WORD2VEC.with_suffix(".npz"))
    assert_matches(load(tmp_path).run(feed)["fc_1.tmp_2"], expected)


def test_the_pickle_is_never_loaded(graph):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(graph.parent / "loaded"),)

    info = graph.with_suffix(".pdiparams.info")
    info.write_bytes(pickle.dumps(Marker()))
    assert load(graph.parent).input_names == load(info).input_names
    info.replace(graph.with_suffix(".pdiparams"))
    assert_refused(graph, "is a pickle, not parameters")
    assert not (graph.parent / "loaded").exists()


def test_missing_parameters(graph):
    graph.with_suffix(".pdiparams").unlink()
    assert_refused(graph, r"parameters are missing: there is no .*model\.pdiparams")


def test_a_missing_fluid_parameter(tmp_path):
    folder = shutil.copytree(WORD2VEC, tmp_path / "model")
    (folder / "fc_1.w_0").unlink()
    assert_refused(folder, r"parameters are missing: .* has no file 'fc_1\.w_0'")


@pytest.mark.parametrize("size", [0, 3, 18, 1000, -1])
def test_parameters_that_are_cut_off(graph, size):
    parameters = graph.with_suffix(".pdiparams")
    parameters.write_bytes(parameters.read_bytes()[:size])
    assert_refused(graph, "are cut off")


def test_parameters_from_another_model(graph):
    parameters = graph.with_suffix(".pdiparams")
    parameters.write_bytes(parameters.read_bytes() * 2)
    assert_refused(graph, "from another model: it goes on after")
    shutil.copy(MODELS / "pir" / "transformer" / "model.pdiparams", parameters)
    assert_refused(graph, r"from another model: '.*' is float32\[.*\] there, but float32\[")


def test_a_graph_that_is_cut_off(graph):
    graph.write_bytes(graph.read_bytes()[:2001])
    assert_refused(graph, "cut off or damaged")


def test_a_graph_that_an_editor_has_saved(tmp_path):
    folder = shutil.copytree(MODELS / "pir" / "lstm", tmp_path / "model")
    graph = folder / "model.json"
    graph.write_text(graph.read_text().replace(",", ",\r\n "), encoding="utf-8-sig")
    feed, expected = example(folder / "io.npz")
    assert_matches(*load(folder).run(feed).values(), expected)


def test_a_size_must_be_a_number(tmp_path):
    folder = shutil.copytree(MODELS / "pir" / "lstm", tmp_path / "model")
    graph = folder / "model.json"
    graph.write_text(graph.read_text().replace("[-1,", "[true,"))
    assert_refused(graph, "is not a shape")


def test_a_parameter_cannot_lie_outside_the_folder(tmp_path):
    folder = shutil.copytree(WORD2VEC, tmp_path / "model")
    graph = folder / "__model__"
    graph.write_bytes(graph.read_bytes().replace(b"shared_w", b"../steal"))
    (folder / "shared_w").rename(tmp_path / "steal")
    assert_refused(folder, "outside the model's folder")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.nb", NAIVE_BUFFER, r"Paddle-Lite \.nb file.*made from"),
        ("model.pdmodel", NAIVE_BUFFER, r"Paddle-Lite \.nb file"),
        ("model.pdparams", b"\x80\x04", "training checkpoint"),
        ("model.pdmodel", b"", "is empty"),
        ("model.pdmodel", b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("model.json", b'{"architectures": []}', "JSON, but not a Paddle graph"),
        ("model.json", b"[" * 100_000, "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_files_are_told_what_they_are(tmp_path, name, content, message):
    (folder := tmp_path / "model").mkdir()
    (folder / name).write_bytes(content)
    assert_refused(folder / name, message)
    assert_refused(folder, message)


def test_a_graph_that_paddle_lite_has_optimized(tmp_path):
    folder = shutil.copytree(WORD2VEC, tmp_path / "model")
    program = ProgramMessage.FromString((folder / "__model__").read_bytes())
    program.blocks[0].ops[0].attributes.add(name=b"__@kernel_type_attr@__", type=2, string=b"feed")
    (folder / "__model__").write_bytes(program.SerializeToString())
    assert_refused(folder, "Paddle-Lite has optimized it")


def test_a_folder_must_hold_one_model(tmp_path):
    (folder := tmp_path / "models").mkdir()
    assert_refused(folder, "holds no Paddle model")
    for name in ("det", "rec"):
        (folder / f"{name}.pdmodel").touch()
    assert_refused(folder, "holds several models; name one of .*det.*rec")
