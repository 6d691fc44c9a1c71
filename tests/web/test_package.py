"""The tarball, in the places where it is used."""

import gzip
import re
import shutil
import subprocess

import pytest

from tests.support.tools import ROOT
from tests.web.places import BROWSER_FILE, run_node
from tools.web.package import PACKAGE, PROGRAMS, modules_in
from tools.web.server import ISOLATION, serving

# Long enough to be shared between threads. It gives the threads, the set and a result's shape.
RUN_WIDE = """(async () => {
    const predictor = await load(new URL('/wide.lite', location.href), { threads: 2 });
    const x = { data: new Float32Array(64 * 512), shape: [64, 512] };
    const { y } = await predictor.run({ x });
    return [predictor.threads, predictor.isa, y.shape];
})()"""
RUN_IN_PAGE = f"import('{BROWSER_FILE}').then(({{ load }}) => {RUN_WIDE})"


def snippet(page):
    return re.search(r"^```js\n(.*?)^```$", page.read_text(), re.M | re.S)[1]


@pytest.fixture
def page(browser):
    """It must log no error."""
    errors = []
    with browser.new_page() as opened:
        opened.on("pageerror", errors.append)
        opened.on("console", lambda message: message.type == "error" and errors.append(message))
        yield opened
    assert not errors


@pytest.mark.parametrize("readme", ["bindings/js/README.md", "docs/web.md"])
def test_the_snippet_runs_and_has_the_right_types(readme, project):
    code = snippet(ROOT / readme)
    assert run_node(code, project) == b"[ 1, 3, 1, 1 ]\n"
    (project / "snippet.ts").write_text(f"{code}// @ts-expect-error\npredictor.run(x);\n")
    check = [PROGRAMS / "tsc", "--strict", "--noEmit", "--module", "nodenext", "snippet.ts"]
    subprocess.run(check, cwd=project, check=True)


@pytest.mark.parametrize("module", modules_in(PACKAGE), ids=lambda path: path.stem)
def test_a_module_is_small(module):
    assert module.stat().st_size <= 1_200_000
    assert len(gzip.compress(module.read_bytes())) <= 400_000


@pytest.mark.parametrize(
    ("headers", "threads"), [(ISOLATION, 2), ({}, 1)], ids=["isolated", "plain"]
)
def test_a_page_and_its_worker_need_no_bundler(headers, threads, project, page):
    (project / "own_worker.js").write_text(f"postMessage(await {RUN_IN_PAGE})")
    in_worker = """new Promise(done => {
        new Worker('own_worker.js', { type: 'module' }).onmessage = event => done(event.data);
    })"""
    with serving({"": project}, headers) as url:
        page.goto(url)
        assert page.evaluate(RUN_IN_PAGE) == [threads, "relaxed", [64, 512]]
        assert len(page.workers) == threads - 1
        assert page.evaluate(in_worker) == [threads, "relaxed", [64, 512]]


def test_a_page_that_forbids_workers_gets_one_thread(project, browser):
    headers = ISOLATION | {"Content-Security-Policy": "worker-src 'none'"}
    with serving({"": project}, headers) as url, browser.new_page() as page:
        page.goto(url)
        assert page.evaluate(RUN_IN_PAGE) == [1, "relaxed", [64, 512]]


def test_a_browser_without_relaxed_simd_fetches_only_the_other_module(site, page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url.rpartition("/")[2]))
    page.goto(site)
    page.evaluate("void (WebAssembly.validate = () => false)")
    assert page.evaluate(RUN_IN_PAGE) == [2, "simd128", [64, 512]]
    assert [name for name in fetched if name.endswith(".wasm")] == ["lite-simd128.wasm"]


def test_a_module_that_failed_to_arrive_is_fetched_again(site, browser):
    with browser.new_page() as page:
        page.goto(site)
        page.route("**/*.wasm", lambda route: route.fulfill(status=503), times=1)
        message = page.evaluate(f"{RUN_IN_PAGE}.catch(error => error.message)")
        assert message.startswith("cannot start lite-relaxed.wasm: the server answered 503")
        mistyped = {"path": modules_in(PACKAGE)[1], "content_type": "text/plain"}
        page.route("**/*.wasm", lambda route: route.fulfill(**mistyped))
        assert page.evaluate(RUN_IN_PAGE) == [2, "relaxed", [64, 512]]


@pytest.fixture
def vite_app(project, tmp_path):
    """With no settings but the headers."""
    shutil.copytree(project / "node_modules", tmp_path / "node_modules")
    (tmp_path / "public").mkdir()
    shutil.copy(project / "wide.lite", tmp_path / "public")
    importing = "import { load } from 'lite-runtime';"
    files = {
        "package.json": '{"type": "module"}',
        "vite.config.js": f"export default {{ server: {{ headers: {ISOLATION} }} }}",
        "index.html": '<link rel=icon href="data:,"><script type=module src="/main.js"></script>',
        "worker.js": f"{importing} {RUN_WIDE}.then(postMessage);",
        "main.js": f"""{importing}
            const worker =
                new Worker(new URL('./worker.js', import.meta.url), {{ type: 'module' }});
            const fromWorker = new Promise(done => worker.onmessage = event => done(event.data));
            window.results = Promise.all([{RUN_WIDE}, fromWorker]);""",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def assert_app_works(page, url):
    page.goto(url)
    assert page.evaluate("results") == [[2, "relaxed", [64, 512]]] * 2


def test_vite_builds_it(vite_app, page):
    done = subprocess.run(
        [PROGRAMS / "vite", "build"], cwd=vite_app, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    with serving({"": vite_app / "dist"}) as url:
        assert_app_works(page, url)


def test_vite_serves_it(vite_app, page):
    command = [PROGRAMS / "vite", "--host", "127.0.0.1"]
    with subprocess.Popen(
        command, cwd=vite_app, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as vite:
        try:
            lines = (re.sub(r"\x1b\[\d+m", "", line) for line in vite.stdout)
            assert_app_works(page, next(line for line in lines if "http://" in line).split()[-1])
        finally:
            vite.terminate()
