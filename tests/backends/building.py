"""Builds backends, and C programs that load on them."""

import os
import shlex

from tests.capi.programs import HERE, STRICT, compile_program, output_of, package_options
from tests.support.tools import ROOT


def compile_library(source, library, *options):
    command = ["cc", "-std=c99", *STRICT, "-shared", "-fPIC", "-fvisibility=hidden", *options]
    command += [*shlex.split(package_options("--cflags")), source, "-lm", "-o", library]
    output_of(*command, env=os.environ | {"LD_PRELOAD": ""})
    return library


def compile_driver(folder, table, *backend):
    """driver.c, with the backend whose table has that name linked in."""
    options = [ROOT / "tests/backends/on_targets.c", "-Wl,--wrap=lite_load_file"]
    options += [f"-DLINKED={table}", *backend, *shlex.split(package_options("--cflags", "--libs"))]
    return compile_program(HERE / "driver.c", folder, options)
