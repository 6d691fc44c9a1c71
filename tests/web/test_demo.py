"""The example page. `--basetemp` keeps its screenshots."""

import re

import pytest
from playwright.sync_api import expect

import lite
from tests.support.onnx_models import make_model, node, save
from tools.models import zoo
from tools.web.demo import demo_folders
from tools.web.server import serving

SCREENS = {"desktop": (1280, 800), "phone": (360, 740)}
MARKUP = "<img src=x onerror=alert(1)>" + "long" * 20

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with serving(demo_folders(tmp_path_factory.mktemp("demo"))) as url:
        yield url


@pytest.fixture(params=SCREENS)
def page(request, browser, tmp_path):
    width, height = SCREENS[request.param]
    errors, scheme = [], "dark" if request.param == "phone" else "light"
    with browser.new_page(
        viewport={"width": width, "height": height}, color_scheme=scheme
    ) as opened:
        opened.on("pageerror", errors.append)
        # The page's own thread gets no WebAssembly, so no run can block it.
        opened.add_init_script("delete globalThis.WebAssembly")
        yield opened
        opened.screenshot(path=tmp_path / f"{request.param}.png", full_page=True)
        assert opened.evaluate("document.documentElement.scrollWidth") <= width
    assert not errors


def drop(page, path):
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [path.name, list(path.read_bytes())])


def test_a_picture_gets_its_labels_once_the_model_has_loaded(page, demo):
    page.add_init_script("""window.statuses = [];
        new MutationObserver(() => statuses.push(document.getElementById('status')?.textContent))
            .observe(document, { childList: true, subtree: true })""")
    page.goto(demo)
    page.set_input_files("#chooser", zoo.picture("coffee.png"))
    expect(page.locator("#labels li").first).to_contain_text("espresso")
    page.set_input_files("#chooser", zoo.picture("chelsea.png"))
    expect(page.locator("#labels li").first).to_contain_text("cat")
    expect(page.locator("#picture-time")).to_contain_text(re.compile(r"[\d.]+ ms on \d threads"))
    expect(page.locator("#progress")).to_be_hidden()
    assert any(
        re.search(r"classifier: [\d.]+ of [\d.]+ MB", each or "")
        for each in page.evaluate("statuses")
    )


def test_a_dropped_model_is_timed_and_its_names_stay_text(page, demo, tmp_path):
    inputs = {MARKUP: ("n", 3, "h", 8), "other": ("m", 3, "k", 8)}
    model = make_model([node("Add", list(inputs), [f"{MARKUP}2"])], inputs, [f"{MARKUP}2"])
    lite.optimize(save(model, tmp_path), tmp_path / "<b>.LITE")
    page.goto(demo)
    drop(page, tmp_path / "<b>.LITE")
    expect(page.locator("#model-time")).to_contain_text(re.compile(r"[\d.]+ ms The median"))
    expect(page.locator("#inputs strong")).to_have_text(list(inputs))
    assert page.locator("#model img, #model b").count() == 0

    page.get_by_label("other, axis 2").fill("5")
    page.click("#again")
    expect(page.locator("#problem")).to_contain_text("224")
    page.get_by_label(f"{MARKUP}, axis 2").fill("5")
    page.click("#again")
    expect(page.locator("#outputs")).to_contain_text(f"{MARKUP}2 float32 1 \xd7 3 \xd7 5 \xd7 8")
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_bad_files_are_explained_and_a_timing_can_be_stopped(page, demo, project, tmp_path):
    page.goto(demo)
    page.set_input_files("#chooser", project / "wide.lite")
    page.click("#stop")
    expect(page.locator("#status")).to_have_text("Stopped.")
    for name, problem in ("notes.txt", "neither a picture"), ("cut.lite", "cut off"):
        (tmp_path / name).write_bytes((project / "wide.lite").read_bytes()[:500])
        drop(page, tmp_path / name)
        expect(page.locator("#problem")).to_contain_text(problem)
