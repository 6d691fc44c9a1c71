"""The native code's layers, which are to C++ what import-linter's contracts are to Python."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import pytest

NATIVE = Path(__file__).resolve().parents[1] / "native"
# It is built apart, against the public headers alone.
VULKAN = NATIVE / "backends" / "vulkan"

# A folder may include itself and those of later layers. Those of one layer stay apart.
LAYERS = [
    ("capi", "python"),
    ("text", "image", "backends"),
    ("kernels",),
    ("runtime",),
    ("simd",),
    ("platform",),
    ("include",),
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}

# Every other header in angle brackets counts as an operating system's. The C++ library's headers
# have no extension.
PORTABLE_HEADERS = r"\w+|stddef\.h|stdint\.h|string\.h"
OWN_HEADERS = {"python": r"pybind11/.*", "simd": r"immintrin\.h|arm_neon\.h|wasm_simd128\.h"}

SYSTEM_MACROS = r"\b(__linux__|__unix__|__ANDROID__|__APPLE__|_WIN32|__EMSCRIPTEN__)\b"
ISA_NAMES = (
    r"\b(__x86_64__|__i386__|__aarch64__|__arm__|__wasm__|__AVX\w*|__ARM_\w+|__builtin_ia32_\w+)\b"
)
CPU_DETECTION = r"\b__builtin_cpu_\w+"


def read_sources():
    return {
        PurePosixPath(path.relative_to(NATIVE)): path.read_text()
        for path in sorted(NATIVE.rglob("*"))
        if path.suffix in (".h", ".cc") and not path.is_relative_to(VULKAN)
    }


def includes(text, opener):
    return re.findall(rf'^\s*#\s*include\s*{opener}([^">]+)', text, re.MULTILINE)


def is_system_code(path):
    """Whether a file lies in the folder of one kind of system, such as platform/linux."""
    return path.parts[0] == "platform" and len(path.parts) > 2


def layer_problems(sources):
    for path, text in sources.items():
        own = path.parts[0]
        if own not in DEPTH:
            yield f"{path} lies in no layer"
            continue
        for header in map(PurePosixPath, includes(text, '"')):
            if own == "include":  # The public headers lie side by side wherever they are installed.
                header = path.parent / header
            other = header.parts[0]
            if header not in sources:
                yield f"{path} includes {header}, which is not a path from native/"
            elif other != own and DEPTH.get(other, -1) <= DEPTH[own]:
                yield f"{path} includes {header}, against the order of the layers"
            elif is_system_code(header) and header.parent != path.parent:
                yield f"{path} includes {header}, which belongs to one operating system"


def kernel_circles(sources):
    def family(path):
        return "/".join(path.parent.parts[:2])

    uses = defaultdict(set)
    for path, text in sources.items():
        if path.parts[0] == "kernels":
            families = {family(PurePosixPath(header)) for header in includes(text, '"')}
            uses[family(path)] |= families - {family(path)}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield f"these folders include each other in a circle: {' <- '.join(error.args[1])}"


def portability_problems(sources):
    for path, text in sources.items():
        if is_system_code(path):
            continue
        allowed = [PORTABLE_HEADERS, OWN_HEADERS.get(path.parts[0], PORTABLE_HEADERS)]
        for header in includes(text, "<"):
            if not any(re.fullmatch(pattern, header) for pattern in allowed):
                yield f"{path} includes <{header}>, which is not portable"
        if path.is_relative_to("include"):
            text = text.replace("#ifndef _WIN32", "", 1)  # A DLL exports its functions differently.
        for name in re.findall(SYSTEM_MACROS, text) + re.findall(CPU_DETECTION, text):
            yield f"{path} uses {name}, which belongs in a system's folder under platform"
        if not (path.is_relative_to("simd") or path.is_relative_to("kernels/microkernels")):
            for name in re.findall(ISA_NAMES, text):
                yield f"{path} uses {name}, which belongs in simd or the microkernels"


def problems(sources):
    return [*layer_problems(sources), *kernel_circles(sources), *portability_problems(sources)]


def test_native_code_keeps_to_its_layers():
    assert problems(read_sources()) == []


SOUND_TREE = {
    "capi/status.h": '#include "backends/host/host_backend.h"',
    "backends/host/host_backend.h": '#include "kernels/table.h"',
    "kernels/conv/winograd_conv.h": '#include "kernels/gemm/blocking.h"',
    "kernels/gemm/blocking.h": '#include "kernels/table.h"',
    "kernels/table.h": '#include "kernels/microkernels/api.h"',
    "kernels/microkernels/api.h": '#include "runtime/error.h"\n#ifdef __aarch64__',
    "runtime/error.h": "#include <string>",
    "platform/linux/cpu.cc": "#include <unistd.h>",
}


@pytest.mark.parametrize(
    ("path", "line", "problem"),
    [
        ("platform/new.cc", '#include "runtime/error.h"', "against the order"),
        ("simd/new.h", '#include "runtime/error.h"', "against the order"),
        ("runtime/new.cc", '#include "kernels/table.h"', "against the order"),
        ("kernels/new.cc", '#include "backends/host/host_backend.h"', "against the order"),
        ("python/new.cc", '#include "capi/status.h"', "against the order"),
        ("runtime/new.cc", '#include "../kernels/table.h"', "not a path from native/"),
        ("runtime/new.cc", '#include "unistd.h"', "not a path from native/"),
        ("runtime/new.cc", '#include "platform/linux/cpu.cc"', "one operating system"),
        ("extras/new.cc", "", "lies in no layer"),
        ("kernels/gemm/new.cc", '#include "kernels/conv/winograd_conv.h"', "in a circle"),
        ("kernels/microkernels/new.cc", '#include "kernels/table.h"', "in a circle"),
        ("python/new.cc", "#  include <sys/mman.h>", "not portable"),
        ("platform/new.h", "#include <pthread.h>", "not portable"),
        ("kernels/new.cc", "#include <immintrin.h>", "not portable"),
        ("runtime/new.cc", "#ifdef __linux__", "under platform"),
        ("simd/new.h", '__builtin_cpu_supports("avx2")', "under platform"),
        ("runtime/new.cc", "#ifdef __aarch64__", "in simd or the microkernels"),
    ],
)
def test_each_kind_of_breach_is_found(path, line, problem):
    sources = {PurePosixPath(name): text for name, text in {**SOUND_TREE, path: line}.items()}
    assert [problem in text for text in problems(sources)] == [True]
