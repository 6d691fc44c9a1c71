import itertools
import json

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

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


def opened(browser, path, **options):
    page, requests, complaints = browser.new_page(**options), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    page.goto(path.as_uri())
    expect(page.locator("#zoom")).to_contain_text("%")
    assert (requests, complaints) == ([path.as_uri()], [])
    return page


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_in_a_browser(command, model, browser, scheme):
    data = inspected(command, model, "--html", path := model.with_name("page.html"))
    page = opened(browser, path, color_scheme=scheme)
    page.fill("#search", "<img src=x> dense")
    expect(page.locator("#panel")).to_contain_text(f"op{SHOWN}")
    assert page.title() == "<b>.lite"
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    for section, role in [("#graph", "x"), ("#graph", "y"), ("#memory", "inner")]:
        assert f"{role}{SHOWN}" in page.locator(section).text_content()
    assert SHOWN in page.locator("body > details").text_content()

    assert page.locator("#memory rect").count() == len(data["buffers"])
    assert all(note[0] != ":" for note in page.locator("#memory title").all_text_contents())
    assert page.locator("#profile circle").count() == 2
    assert page.locator("#graph details tbody tr").count() == len(data["ops"]) + 2
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(paper[4:].split(",")[0]) > 128) == (scheme == "light")


@pytest.fixture
def fused(tmp_path):
    rng = np.random.default_rng(0)
    nodes = [
        node("Conv", "x w", "a", name="conv", strides=[2, 2]),
        node("BatchNormalization", "a s s s s", "b", name="norm"),
        node("Relu", "b", "c", name="relu"),
        node("Flatten", "c", "d", name="flatten"),
        node("MatMul", "d m", "e", name="product"),
        node("Add", "e bias", "f", name="shift"),
        node("Tanh", "f", "g", name="tanh"),
        node("Unsqueeze", "g axes", "h", name="unsqueeze"),
        node("Softmax", "h", name="softmax"),
    ]
    shapes = {"w": (16, 3, 3, 3), "s": 16, "m": (144, 10), "bias": 10}
    weights = {name: rng.random(shape, "f") for name, shape in shapes.items()} | {"axes": [0]}
    source = save(make_model(nodes, {"x": (1, 3, 7, 7)}, constants=weights), tmp_path)
    lite.optimize(source, tmp_path / "fused.lite")
    return tmp_path / "fused.lite"


def test_an_op_tells_its_source_nodes_and_its_params(command, fused):
    ops = {op["type"]: op for op in inspected(command, fused)["ops"]}
    assert ops["conv"]["source_nodes"] == ["conv", "norm", "relu"]
    assert ops["dense"]["source_nodes"] == ["product", "shift", "tanh"]
    assert ops["softmax"]["source_nodes"] == ["softmax"]
    assert ops["conv"]["params"]["strides"] == "[2, 2]"
    steps = {"epilogue t0": "add(y, x2)", "epilogue t1": "tanh(t0)"}
    assert ops["dense"]["params"] == {"channels": "10", **steps}


def test_searching_clicking_panning_and_zooming(command, fused, browser):
    report = command("inspect", str(fused), "--html", str(path := fused.with_name("page.html")))[1]
    page = opened(browser, path)
    panel, title, canvas = (page.locator(each) for each in ("#panel", "#panel h3", "#canvas"))
    counted = page.locator("dl div", has_text="ops").locator("dd").text_content()
    assert "view" in counted and counted in report
    numbered = page.locator("#graph details b").all_text_contents()
    assert len([each for each in numbered if each[0].isdigit()]) == int(counted.split(",")[0])

    page.fill("#search", "NORM")
    expect(page.locator("#found")).to_have_text("1 of 1")
    for fact in ("conv", "norm", "strides", " on host", " ms, ", "in the weights", "in the arena"):
        expect(panel).to_contain_text(fact)
    conv = title.text_content()
    panel.locator("button").last.click()
    expect(title).not_to_have_text(conv)

    # A chosen op lies in the middle, and follows a drag.
    page.press("#search", "Enter")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x + 150, y)
    page.mouse.down()
    page.mouse.move(x + 150, y - 74, steps=3)
    page.mouse.up()
    page.mouse.click(x, y)
    expect(title).not_to_have_text(conv)
    page.mouse.click(x, y - 74)
    expect(title).to_have_text(conv)

    zoom = page.locator("#zoom").text_content()
    page.get_by_label("Zoom in").click()
    expect(page.locator("#zoom")).not_to_have_text(zoom)
    page.locator("#profile tr", has_text="softmax").click()
    expect(title).to_contain_text("softmax")
    page.locator("#memory rect").last.click()
    expect(title).to_have_text(conv)
    page.fill("#search", "nothing of the kind")
    expect(page.locator("#found")).to_have_text("none")


def test_a_graph_of_2000_ops(command, tmp_path, browser):
    kinds = ("Softmax", "Tanh")
    nodes = [node(kinds[i % 2], f"v{i}", f"v{i + 1}", name=f"op{i}.") for i in range(2000)]
    lite.optimize(save(make_model(nodes, {"v0": (2, 8)}, "v2000"), tmp_path), tmp_path / "x.lite")
    inspected(command, tmp_path / "x.lite", "--html", path := tmp_path / "page.html")
    page = opened(browser, path)
    page.get_by_text("Fit", exact=True).click()
    page.fill("#search", "op1998.")
    expect(page.locator("#panel h3")).to_have_text("1999. softmax")
    page.press("#canvas", "ArrowDown")
    expect(page.locator("#panel h3")).to_have_text("2000. elementwise")
