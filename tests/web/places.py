"""Runs checks.js and driver.js, in Node or in a page."""

import base64
import os
import subprocess
from pathlib import Path

from tests.capi import jobs
from tests.support.tools import require_tool

HERE = Path(__file__).parent
BROWSER_FILE = "/node_modules/lite-runtime/dist/browser.js"


def node_command(script):
    return [require_tool("node"), "--expose-gc", "--input-type=module", "-e", script]


def run_node(script, folder, request=b""):
    """What it prints. The time limit shows that no worker keeps it alive."""
    command = node_command(script)
    done = subprocess.run(command, cwd=folder, input=request, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


class Node:
    isa = os.environ.get("NODE_ISA", "simd128")  # From Node 22 on, it may be `relaxed`.

    def __init__(self, project, site):
        self.project, self.site = project, site

    def check(self, name):
        call = f"checks.{name}(await import('lite-runtime'), '{self.site}')"
        run_node(f"import * as checks from './checks.js'; await {call}", self.project)

    def run(self, samples, threads=1):
        script = f"""import {{ buffer }} from 'node:stream/consumers';
            import {{ serve }} from './driver.js';
            import {{ load }} from 'lite-runtime';
            const open = (path, threads) => load(path, {{ threads, isa: '{self.isa}' }});
            process.stdout.write(await serve(open, await buffer(process.stdin)));"""
        reply = run_node(script, self.project, jobs.request_for(samples, threads))
        return jobs.read_reply(reply, samples)


class Page:
    isa = "relaxed"

    def __init__(self, page, site, files):
        self.page, self.site, self.files = page, site, files

    def check(self, name):
        self.page.goto(self.site)
        call = f"(await import('/checks.js')).{name}(await import('{BROWSER_FILE}'), location.href)"
        self.page.evaluate(f"async () => {call}")

    def run(self, samples, threads=1):
        script = f"""async ([request, root]) => {{
            const {{ load }} = await import('{BROWSER_FILE}');
            const open = (path, threads) => load('/files' + path.slice(root.length), {{ threads }});
            const {{ serve }} = await import('/driver.js');
            const blob = new Blob([await serve(open, await (await fetch(request)).bytes())]);
            const reader = new FileReader();
            await new Promise(done => {{ reader.onload = done; reader.readAsDataURL(blob); }});
            return reader.result;
        }}"""
        (self.files / "request").write_bytes(jobs.request_for(samples, threads))
        self.page.goto(self.site)
        reply = self.page.evaluate(script, ["/files/request", str(self.files)])
        return jobs.read_reply(base64.b64decode(reply.partition(",")[2]), samples)
