"""The slim wheel, made from this checkout and used with nothing but its requirements."""

import ast
import importlib.metadata
import json
import shutil
import subprocess
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from wheel.wheelfile import WheelFile

import lite
from tests.support.onnx_models import make_model, node, save
from tests.support.tools import ROOT
from tools.wheels.slim import make_slim

ADVICE = "needs the full package, lite-runtime. The two share their files, so first run `pip unin"
PLUGIN = str(ROOT / "examples" / "plugin")
IMPORT_ALL = """
import importlib, sys, lite
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except lite.LiteError:
        print(name)
"""


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """The real metadata and Python files, with the native files that `make build` compiled."""
    folder = tmp_path_factory.mktemp("wheels")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-Cwheel.cmake=false"]
    subprocess.run([*build, "-o", folder / "pure"], cwd=ROOT, check=True, capture_output=True)
    (pure,) = (folder / "pure").iterdir()
    native = [
        *ROOT.glob("lite/_native*.so"),
        *ROOT.glob("lite/include/*"),
        *ROOT.glob("lite/lib/*.a"),
    ]
    with WheelFile(pure) as source, WheelFile(folder / pure.name, "w", compression=0) as target:
        for name in set(source.namelist()) - {source.record_path}:
            target.writestr(name, source.read(name))
        for path in native:
            target.write(path, str(path.relative_to(ROOT)))
    return folder / pure.name


def unpack(wheel, site):
    with WheelFile(wheel) as archive:  # It checks each file against the wheel's record.
        archive.extractall(site)


@pytest.fixture(scope="module")
def site(full, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    unpack(make_slim(full), site)
    for package in (np, flatbuffers):
        (site / package.__name__).symlink_to(Path(package.__file__).parent)
    (site / "numpy.libs").symlink_to(Path(np.__file__).parents[1] / "numpy.libs")
    return site


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    model = make_model([node("MatMul", "x w")], {"x": (1, 64)}, "y", {"w": np.ones((64, 64), "f")})
    lite.optimize(save(model, folder), folder / "model.lite", quantize="bf16")
    np.save(folder / "x.npy", np.ones((1, 64), "f"))
    return folder


@pytest.fixture
def python(site, models):
    def run(*arguments, site=site):
        # Python takes no other folder of packages, and puts bytecode where it likes.
        start = f"import sys; sys.path.insert(0, {str(site)!r}); exec(sys.argv.pop(1))"
        command = [sys.executable, "-I", "-S", "-c", start, *arguments]
        return subprocess.run(command, cwd=models, capture_output=True, text=True)

    return run


@pytest.fixture
def command(python):
    return lambda line: python("import lite.cli.main as m; sys.exit(m.main())", *line.split())


def test_it_needs_only_numpy_and_flatbuffers_and_has_no_c_library(site):
    (slim,) = importlib.metadata.distributions(path=[str(site)])
    assert (slim.name, slim.version) == ("lite-runtime-slim", lite.__version__)
    assert [need for need in slim.requires if ";" not in need] == [
        "numpy>=1.24",
        "flatbuffers>=23.5",
    ]
    assert "cuda" in slim.metadata.get_all("Provides-Extra")
    assert not [need for need in slim.requires if "lite-runtime[" in need or "pytest" in need]
    assert not {"lib", "include", "importers"} & {path.name for path in (site / "lite").iterdir()}


def test_each_module_imports_or_says_what_to_install(site, python):
    paths = (path.relative_to(site).with_suffix("") for path in site.glob("lite/**/*.py"))
    names = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    done = python(IMPORT_ALL, *sorted(name for name in names if not name.endswith("__main__")))
    assert done.returncode == 0, f"add its importer to LEFT_OUT in lite/slim.py:\n{done.stderr}"
    assert all(name.startswith("lite.compat.") for name in done.stdout.split())


def test_no_function_imports_a_requirement_of_the_full_package_alone(site):
    # platformdirs is missing here, since only `cuda` uses it and pycuda requires it.
    absent = {"onnx", "google", "rich", "filelock", "ml_dtypes"}
    for path in site.glob("lite/**/*.py"):
        for statement in ast.walk(ast.parse(path.read_text())):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                names = [
                    getattr(statement, "module", None) or each.name for each in statement.names
                ]
                assert not absent & {name.partition(".")[0] for name in names}, path


@pytest.mark.parametrize("target", ["host", "reference"])
def test_it_runs_a_model(target, command):
    done = command(f"run model.lite --input x.npy --targets {target} --json")
    assert json.loads(done.stdout)["outputs"][0]["mean"] == 64, done.stderr


@pytest.mark.parametrize("line", ["bench model.lite --repeats 1", "inspect model.lite"])
def test_it_times_and_describes_a_model(line, command):
    done = command(line)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "line",
    ["opt model.onnx -o new.lite", "verify model.onnx model.lite", "kernels", "--cflags --libs"],
)
def test_the_command_says_what_to_install(line, command):
    done = command(line)
    assert (done.returncode, done.stdout) == (1, "")
    (message,) = done.stderr.splitlines()
    assert ADVICE in message


def test_a_plug_in_can_declare_its_op_and_kernels(python):
    done = python("import sys; sys.path.append(sys.argv[1]); import lite_example.median", PLUGIN)
    assert (done.returncode, done.stderr) == (0, "")


def test_it_keeps_a_file_that_it_cannot_identify(command, models):
    (models / "weights.npy").write_text("raw")
    assert "it exists and is not" in command("run model.lite --input x.npy -o weights.npy").stderr
    assert (models / "weights.npy").read_text() == "raw"


def test_optimize_can_be_imported_and_says_what_to_install_when_called(python):
    done = python("from lite import *; print('started'); optimize('model.onnx', 'new.lite')")
    assert done.stdout == "started\n"
    assert f"lite.optimize {ADVICE}" in done.stderr.splitlines()[-1]


def test_advice_about_an_extra_names_the_package_that_is_installed(command):
    assert "'lite-runtime-slim[cuda]'" in command("run model.lite --targets cuda").stderr


def test_the_full_package_works_over_the_slim_one(full, site, python, tmp_path):
    shutil.copytree(site, tmp_path / "site", symlinks=True)
    unpack(full, tmp_path / "site")
    done = python("import lite.cli.main as m; m.main()", "--cflags", site=tmp_path / "site")
    assert done.stdout == f"-I{tmp_path}/site/lite/include\n"


def test_it_has_the_cuda_sources(python):
    paths = sorted((ROOT / "lite/kernels/cuda/sources").iterdir())
    code = "from lite.kernels.cuda.base import read; print(read(*sys.argv[1:]), end='')"
    done = python(code, *(path.name for path in paths))
    assert done.stdout == "\n".join(path.read_text() for path in paths), done.stderr
