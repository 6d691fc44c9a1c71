import re

import pytest

from tests.web.places import HERE, run_node

CHECKS = re.findall(r"^export async function (\w+)", (HERE / "checks.js").read_text(), re.M)


@pytest.mark.parametrize("name", CHECKS)
def test_check(name, place):
    place.check(name)


def test_node_reads_paths(project):
    script = """import { load } from 'lite-runtime';
        import { pathToFileURL } from 'node:url';
        const url = pathToFileURL('dense.lite');
        for (const source of ['dense.lite', url, url.href, 'absent.lite', '.']) {
            console.log(await load(source).then(p => p.inputNames[0], error => error.message));
        }"""
    *names, absent, folder = run_node(script, project).decode().splitlines()
    assert names == ["x"] * 3
    assert absent.startswith("cannot load 'absent.lite': ENOENT")
    assert folder.startswith("cannot load '.': EISDIR")


def test_a_forgotten_predictor_is_freed(project):
    script = """import { load } from 'lite-runtime';
        for (let i = 0; i < 20; ++i) {
            console.log((await load('wide.lite', { threads: 1 })).memoryBytes);
            gc();
            await new Promise(done => setTimeout(done));
        }"""
    sizes = run_node(script, project).split()
    assert sizes[-1] == sizes[5]
