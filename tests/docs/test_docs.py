"""The code in the README and the docs runs, and their links lead somewhere."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

import lite
from lite.cli.main import main
from tests.support.chat_models import write_chat_model
from tests.support.onnx_models import make_model, node, save
from tests.support.tools import ROOT
from tools.models import paddle_zoo, tflite_zoo
from tools.models.seeded_language import CONFIGS, write_folder

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *DOCS]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)


@pytest.fixture
def readers_folder(page, tmp_path, monkeypatch):
    """The files that the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LITE_ONNX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LITE_TFLITE_CACHE", str(tmp_path / "cache"))
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "x filters", "features", strides=[4, 4]),
        node("Relu", "features", "active"),
        node("ReduceMean", "active axes", "pooled", keepdims=0),
        node("MatMul", "pooled head"),
    ]
    weights = {"filters": rng.random((32, 3, 4, 4), "f"), "head": rng.random((32, 10), "f")}
    source = make_model(nodes, {"x": ("n", 3, "h", "w")}, "y", weights | {"axes": [2, 3]})
    lite.optimize(save(source, tmp_path), "model.lite")
    if "smollm.lite" in page.read_text():
        write_chat_model(tmp_path / "smollm.lite")
    write_folder(tmp_path / "hub_model", CONFIGS["llama"])
    np.save("x.npy", rng.random((1, 3, 32, 32), "f"))
    paddle = {"PP-OCRv4_det_infer": "ppocr_det", "mobilenet": "ppocr_cls", "lac": "lac_seg"}
    for name, model in paddle.items():
        (tmp_path / name).symlink_to(paddle_zoo.folder(model))
    faces = tflite_zoo.MODELS["face_detection_short_range"].path()
    (tmp_path / faces.name).symlink_to(faces)
    (tmp_path / "samples").mkdir()
    for index in range(3):
        np.savez(f"samples/{index}.npz", x=rng.random((1, 3, 32, 32), "f"))


def run_command(line):
    """`lite` is run, with a small model for the hub's. A command of minutes only has to exist."""
    words = [word for word in shlex.split(line, comments=True) if not re.match("[A-Z_]+=", word)]
    if words[:1] == ["lite"]:
        words = ["hub_model" if word.startswith("hf://") else word for word in words]
        assert main(words[1:]) == 0, line
    elif words[:1] == ["make"]:
        rules = re.findall(r"^([\w -]+):(?!=)", (ROOT / "Makefile").read_text(), re.M)
        assert words[1] in " ".join(rules).split(), line
    elif words[:2] == ["python", "-m"]:
        assert importlib.util.find_spec(words[2]), line
    elif words[:1] == ["python"]:
        assert (ROOT / words[1]).exists(), line


@pytest.mark.zoo
@each_page
def test_the_code_runs(page, readers_folder):
    if page.name == "pytorch.md":
        pytest.skip("`make pytorch` runs it")
    if page.name == "speech.md":
        pytest.skip("`make generation` runs it")
    script = ""
    for language, code in blocks(page):
        assert language, f"a block has no language: {code}"
        script += code if language == "python" else ""
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            run_command(line)
    if script:  # In a process of its own, since it may register a plug-in.
        settings = os.environ | {"PYTHONPATH": str(ROOT)}
        subprocess.run([sys.executable, "-c", script], env=settings, check=True)


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            heads = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", x.lower().replace(" ", "-")) for x in heads], (
                link
            )


@each_page
def test_paths_and_commands_in_the_prose_exist(page):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        if re.fullmatch(r"(lite|native|tests|tools|benchmarks|cmake|\.ci)/[\w/.]+", span):
            assert (ROOT / span).exists(), span
        elif re.match(r"make |python -m ", span):
            run_command(span)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*\]\(docs/(.*\.md)\)", PAGES[0].read_text(), re.M))
    assert listed == {page.name for page in DOCS}
