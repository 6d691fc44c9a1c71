import itertools
import json

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import lite
from tests.support.onnx_models import make_model, node, save
from tests.support.tools import ROOT, require_tool

ODD = "\"'></title></td><script>document.title='taken'</script><img src=x>&amp;\n\x1b[31m"
SHOWN = ODD.replace("\n", "\\n").replace("\x1b", "\\x1b")


@pytest.fixture
def model(tmp_path):
    x, inner, y = (f"{role}{ODD}" for role in ("x", "inner", "y"))
    nodes = [
        node("MatMul", [x, "w1"], [inner], name=f"op{ODD}"),
        node("Softmax", [inner], "soft"),
        node("MatMul", "soft w2", "mixed"),
        node("Softmax", "mixed", "again"),
        node("Concat", ["again", inner], [y], axis=1),
    ]
    rng = np.random.default_rng(0)
    weights = {"w1": rng.random((8, 32), "f"), "w2": rng.random((32, 32), "f")}
    source = make_model(nodes, {x: (f"n{ODD}", 8)}, [y], weights)
    source.metadata_props.add(key=ODD, value=ODD)
    lite.optimize(save(source, tmp_path), tmp_path / "<b>.lite")
    return tmp_path / "<b>.lite"


def inspected(command, *arguments):
    status, out, err = command("inspect", *map(str, arguments), "--json")
    assert (status, err) == (0, "")
    return json.loads(out)


def test_figures_follow_the_input_shape(command, model):
    data = inspected(command, model, "--input-shape", f"x{ODD}=5,8")
    assert data["outputs"][0]["shape"] == [f"n{ODD}", 64]
    assert data["outputs"][0]["sizes"] == [5, 64]
    assert data["multiply_adds"] == 5 * (8 * 32 + 32 * 32)
    assert data["weight_bytes"] == {"float32": 4 * (8 * 32 + 32 * 32)}
    assert data["file_bytes"] == model.stat().st_size
    predictor = lite.load(model)
    predictor.run({f"x{ODD}": np.zeros((5, 8), "f")})
    assert data["arena_bytes"] == predictor.arena_bytes > 0
    assert [(op["type"], op["kernel"]) for op in data["ops"]] == [
        (op.type, op.kernel) for op in predictor.placement()
    ]


def test_buffers_in_use_together_never_overlap(command):
    data = inspected(command, ROOT / "tests/data/format_v1.lite")
    assert {op["depth"] for op in data["ops"]} == {0, 1}
    together = [
        (a, b)
        for a, b in itertools.permutations(data["buffers"], 2)
        if a["first"] <= b["first"] <= a["last"]
    ]
    assert together
    for a, b in together:
        assert a["offset"] + a["nbytes"] <= b["offset"] or b["offset"] + b["nbytes"] <= a["offset"]


def test_sizes_that_the_model_refuses_are_flagged(command, tmp_path):
    source = make_model([node("MatMul", "a b")], {"a": (2, "k"), "b": ("m", 2)})
    lite.optimize(save(source, tmp_path), path := str(tmp_path / "model.lite"))
    assert "these sizes fail" not in command("inspect", path)[1]
    shapes = "--input-shape", "a=2,3", "--input-shape", "b=4,2"
    assert "these sizes fail" in command("inspect", path, *shapes)[1]


def test_damaged_weights_are_found(command, model):
    data = bytearray(model.read_bytes())
    data[-100] ^= 1
    model.write_bytes(data)
    status, out, err = command("inspect", str(model))
    assert (status, out) == (1, "")
    assert "weights" in err


@pytest.mark.parametrize("flags", [(), ("--ops",)])
def test_names_cannot_command_the_terminal(command, model, flags):
    out = command("inspect", str(model), *flags)[1]
    assert f"x{SHOWN}" in out
    assert "\x1b" not in out


@pytest.fixture(scope="module")
def browser():
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_tool("chromium"), args=offline)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_in_a_browser(command, model, browser, scheme):
    path = model.with_name("page.html")
    data = inspected(command, model, "--html", path)
    page, requests, complaints = browser.new_page(color_scheme=scheme), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.goto(path.as_uri())
    assert (requests, complaints) == ([path.as_uri()], [])

    assert page.title() == "<b>.lite"
    assert page.locator("script, img").count() == 0
    for section, role in [("#graph", "x"), ("#graph", "y"), ("#memory", "inner"), ("details", "")]:
        assert f"{role}{SHOWN}" in page.locator(section).text_content()

    assert page.locator("#memory rect").count() == len(data["buffers"])
    assert page.locator("#profile circle").count() == 2
    dots, rows = (page.locator(f"#graph {part}").all() for part in ("circle", "tbody tr"))
    assert len(dots) == len(data["ops"]) + 2
    for dot, row in zip(dots, rows, strict=True):
        inner, outer = dot.bounding_box(), row.bounding_box()
        assert outer["y"] < inner["y"] < outer["y"] + outer["height"] - inner["height"]

    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(paper[4:].split(",")[0]) > 128) == (scheme == "light")
