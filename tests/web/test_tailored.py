"""It compiles everything again, so only `make test-web TAILORED=1` runs it."""

import os

import pytest

from tests.capi import jobs
from tests.web.places import Node, run_node
from tools import tailor
from tools.web.package import PACKAGE, WORK, modules_in

pytestmark = pytest.mark.skipif(not os.environ.get("TAILORED"), reason="needs TAILORED=1")


def test_a_tailored_package_runs_its_model_and_refuses_others(project, zoo_sample, tmp_path):
    sample, package = zoo_sample("mobilenet_v2"), tmp_path / "node_modules" / "lite-runtime"
    options = "--web", "-o", package, "--build-dir", WORK / "tailored"
    tailor.main([str(each) for each in (sample.path, *options)])
    for tailored, full in zip(modules_in(package), modules_in(PACKAGE), strict=True):
        assert tailored.stat().st_size < 0.35 * full.stat().st_size

    for name in "package.json", "driver.js":
        (tmp_path / name).write_bytes((project / name).read_bytes())
    jobs.assert_right([sample], Node(tmp_path, "").run([sample], threads=2)[1])
    script = f"""import {{ load }} from 'lite-runtime';
        const error = await load('{project}/filling.lite').catch(error => error);
        console.log(error.code, error.message);"""
    refusal = run_node(script, tmp_path).decode()
    assert refusal.startswith("unsupported") and "this library has no kernel for" in refusal
