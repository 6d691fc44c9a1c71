"""Scripts as they are written for `paddlelite.lite`."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite import LiteError
from lite.compat import paddlelite
from lite.compat.paddlelite import (
    CxxConfig,
    DataLayoutType,
    MobileConfig,
    Opt,
    Place,
    PowerMode,
    PrecisionType,
    TargetType,
    create_paddle_predictor,
)
from tests.paddle_import.recordings import (
    MODELS,
    NAIVE_BUFFER,
    WORD2VEC,
    WORDS,
    assert_matches,
    example,
    recorded,
    runs_of,
)

FEED, EXPECTED = example(WORD2VEC.with_suffix(".npz"))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_source(folder, places=()):
    config = CxxConfig()
    config.set_model_dir(folder)
    config.set_valid_places(places)
    return create_paddle_predictor(config)


def from_file(path):
    config = MobileConfig()
    config.set_model_from_file(path)
    return create_paddle_predictor(config)


def result(predictor, feed=FEED):
    for name in predictor.get_input_names():
        predictor.get_input_by_name(name).from_numpy(feed[name])
    predictor.run()
    return predictor.get_output(0).numpy()


def test_a_script_converts_and_then_loads_the_nb_file_that_it_expects():
    opt = Opt()
    opt.set_model_dir(str(WORD2VEC))
    opt.set_valid_places("arm")
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out("word2vec")
    opt.run()

    config = MobileConfig()
    config.set_model_from_file("word2vec.nb")
    config.set_threads(2)
    config.set_opencl_tune(paddlelite.CLTuneMode.CL_TUNE_NONE, "cache", "tuned.bin", 4)
    config.set_power_mode(PowerMode.LITE_POWER_HIGH)
    predictor = create_paddle_predictor(config)
    for index, name in enumerate(WORDS):
        tensor = predictor.get_input(index)
        tensor.resize([4, 1])
        tensor.set_int64_data(FEED[name].ravel().tolist())
    predictor.run()

    output = predictor.get_output_by_name("fc_1.tmp_2")
    assert (config.threads(), config.power_mode()) == (2, PowerMode.LITE_POWER_HIGH)
    assert predictor.get_input_names() == list(WORDS)
    assert predictor.get_output_names() == ["fc_1.tmp_2"]
    assert lite.__version__ in predictor.get_version()
    assert (output.shape(), output.lod(), output.precision()) == ([4, 100], [], PrecisionType.FP32)
    assert_matches(output.numpy(), EXPECTED)
    assert output.float_data() == output.numpy().ravel().tolist()


@pytest.mark.parametrize(
    ("dialect", "graph"), [("protobuf", "model.pdmodel"), ("pir", "model.json")]
)
def test_cxx_config_converts_in_memory_and_can_save(dialect, graph, tmp_path):
    folder = MODELS / dialect / "lstm"
    feed, expected = example(folder / "io.npz")
    shutil.copy(folder / graph, "graph")
    shutil.copy(folder / "model.pdiparams", "numbers")
    config = CxxConfig()
    config.set_model_file("graph")
    config.set_param_file("numbers")
    config.set_valid_places([Place(TargetType.X86, PrecisionType.FP32, DataLayoutType.NCHW)])
    predictor = create_paddle_predictor(config)
    assert_matches(result(predictor, feed), expected)
    assert {path.name for path in tmp_path.iterdir()} == {"graph", "numbers"}

    predictor.save_optimized_model("saved")
    mobile = MobileConfig()
    mobile.set_model_from_buffer((tmp_path / "saved.lite").read_bytes())
    assert_matches(result(create_paddle_predictor(mobile), feed), expected)

    contents = [(tmp_path / name).read_bytes() for name in ("graph", "numbers")]
    config = CxxConfig()
    config.set_model_buffer(contents[0], len(contents[0]), contents[1], len(contents[1]))
    assert_matches(result(create_paddle_predictor(config), feed), expected)


def test_offsets_belong_to_their_tensors():
    folder = recorded("ops/sequence_conv/1.8.5")
    predictor = from_source(folder)
    assert predictor.get_input_names() == ["x0"]
    assert len(predictor.get_output_names()) == 3
    with pytest.raises(LiteError, match="'x0' holds sequences: call set_lod"):
        result(predictor, runs_of(folder)[0][0])
    for feed, expected in runs_of(folder):
        predictor.get_input(0).set_lod([feed["x0@lod0"].tolist()])
        assert_matches(result(predictor, feed), expected["0"])
        assert predictor.get_output(0).lod() == [expected["0@lod0"].tolist()]


def test_sizes_other_than_the_declared_ones():
    x = np.random.default_rng(0).uniform(-1, 1, (2, 9)).astype(np.float32)
    folder = recorded("ops/unary/2.6.2")
    predictor = from_source(folder)
    predictor.save_optimized_model("declared")
    np.testing.assert_array_equal(result(predictor, {"x0": x}), abs(x))
    with pytest.raises(LiteError, match=r"declares \?,6, got 2,9.*--input-shape x0=\?,\?$"):
        result(from_file("declared.lite"), {"x0": x})

    opt = Opt()
    opt.set_input_shape("x0", [None, None])
    opt.run_optimize(folder, "", "", "protobuf", "x86", "free")
    np.testing.assert_array_equal(result(from_file("free.lite"), {"x0": x}), abs(x))


def test_a_size_that_cannot_work_leaves_the_predictor_usable():
    predictor = from_source(WORD2VEC)
    with pytest.raises(LiteError, match="firstw"):
        result(predictor, FEED | {"firstw": np.zeros((4, 2), np.int64)})
    assert_matches(result(predictor), EXPECTED)


def test_inputs_are_copied_and_last_and_outputs_outlive_the_next_run():
    predictor = from_source(WORD2VEC)
    feed = {name: ids.astype(np.int32) for name, ids in FEED.items()}
    first = result(predictor, feed)
    feed["firstw"][...] = 0
    for name in WORDS:
        ids = predictor.get_input_by_name(name).numpy()
        ids[...] = ids[::-1].copy()
    predictor.run()
    assert_matches(first, EXPECTED)
    assert_matches(predictor.get_output(0).numpy(), EXPECTED[::-1])


def test_float_data_takes_whole_numbers_and_survives_a_resize():
    tensor = from_source(recorded("ops/acosh/2.6.2")).get_input(0)
    tensor.resize([1, 6])
    tensor.set_float_data([1, 2, 3, 4, 5, 6])
    tensor.resize([2, 3])
    assert (tensor.shape(), tensor.float_data()) == ([2, 3], [1, 2, 3, 4, 5, 6])
    with pytest.raises(LiteError, match="holds float32, not uint8"):
        tensor.from_numpy(np.zeros((1, 6), np.uint8))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda p: p.run(), "input 'firstw' has no data"),
        (lambda p: p.get_output(0).numpy(), "output 'fc_1.tmp_2' has no data"),
        (lambda p: p.get_input(4), "no input 4: its inputs are .'firstw'"),
        (lambda p: p.get_output_by_name("y"), "no output 'y'"),
        (lambda p: p.get_input(0).resize([-1, 1]), "is not a shape"),
        (lambda p: p.get_input(0).set_int32_data([1]), "call resize first"),
        (lambda p: p.get_input(0).set_float_data([1]), "holds int64, not float32"),
        (lambda p: p.get_input(0).from_numpy(np.ones(1)), "holds int64, not float64"),
        (lambda p: p.get_input(0).from_numpy(np.uint64([2**63])), "do not fit"),
        (lambda p: p.get_input(0).set_lod([[3, 1]]), "must ascend from 0"),
        (lambda p: [t := p.get_input(0), t.resize([2]), t.set_int64_data([1])], "do not fill"),
        (lambda p: [result(p), p.get_output(0).int32_data()], "read as int32, not float32"),
        (lambda p: create_paddle_predictor(MobileConfig()), "call set_model_from_file"),
        (lambda p: create_paddle_predictor(CxxConfig()), "call set_model_dir"),
        (lambda p: from_source(WORD2VEC, ["x86"]), "a list of places"),
        (lambda p: Opt().run(), "call set_optimize_out"),
        (lambda p: Opt().set_valid_places("opencl"), "cannot run on opencl"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(LiteError, match=message):
        misuse(from_source(WORD2VEC))


def test_a_lacking_accelerator_gives_way_to_the_cpu():
    with pytest.warns(UserWarning, match="cannot run on opencl, so it uses host"):
        predictor = from_source(WORD2VEC, [Place(TargetType.OpenCL), Place(TargetType.ARM)])
    assert_matches(result(predictor), EXPECTED)


def test_an_old_nb_file_is_refused_until_its_model_is_converted_beside_it(tmp_path):
    (tmp_path / "model.nb").write_bytes(NAIVE_BUFFER)
    with pytest.raises(LiteError, match=r"Paddle-Lite \.nb file.*made from"):
        from_file("model.nb")
    lite.optimize(WORD2VEC, "model.lite")
    assert_matches(result(from_file("model.nb")), EXPECTED)


def test_running_a_converted_model_does_not_load_the_converter():
    lite.optimize(WORD2VEC, "model.lite")
    script = f"""
import sys
from {paddlelite.__name__} import *
config = MobileConfig()
config.set_model_from_file("model.nb")
create_paddle_predictor(config)
assert not {{"onnx", "google.protobuf", "lite.importers"}} & set(sys.modules)
"""
    root = MODELS.parents[2]
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(root)!r})\n{script}"],
        check=True,
    )
