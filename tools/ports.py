"""The ports that `make platforms` checks, and the tools that each needs.

`python -m tools.ports [--short] [--ports PORT ...]` installs those that are missing, with apt.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from tools.native_build import ROOT

MACHINE = os.uname().machine


@dataclass(frozen=True)
class Port:
    name: str
    system: str
    machine: str  # As QEMU spells it.
    toolchain: str  # A file in cmake/, or empty for this machine.
    compiler: str  # Of C++.
    c_command: tuple[str, ...]
    isas: tuple[str, ...]
    emulated_cpu: str = ""

    @property
    def can_be_built(self) -> bool:
        return bool(self.toolchain) or self.machine == MACHINE

    @property
    def runner(self) -> str | None:
        """What runs its programs. It is empty if nothing is needed, and None if nothing can."""
        if self.system == "Linux":
            return "" if self.machine == MACHINE else f"qemu-{self.machine}"
        return "wine" if (self.system, self.machine) == ("Windows", MACHINE) else None

    @property
    def cmake_options(self) -> list[str]:
        options = [f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/{self.toolchain}.cmake"]
        options = options if self.toolchain else []
        if self.compiler.startswith("clang"):
            options.append(f"-DCMAKE_CXX_COMPILER={shutil.which(self.compiler)}")
        return options

    @property
    def programs(self) -> list[str]:
        """Those that must be on the PATH."""
        is_cross_clang = self.toolchain == "aarch64-clang"
        helpers = ["ld.lld", "aarch64-linux-gnu-g++"] if is_cross_clang else []
        return [self.compiler, *helpers, *([self.runner] if self.runner else [])]


def _with_gcc(name: str, machine: str, triplet: str, isas: tuple[str, ...], cpu: str) -> Port:
    return Port(name, "Linux", machine, triplet, f"{triplet}-g++", (f"{triplet}-gcc",), isas, cpu)


_X86, _ARM = ("scalar", "avx2", "avx512"), ("scalar", "neon")
_MINGW = "x86_64-w64-mingw32"
_ZIG_CC = "python-zig", "cc", "-target", "aarch64-macos"

PORTS = {
    port.name: port
    for port in (
        Port("x86_64-clang", "Linux", "x86_64", "", "clang++", ("clang",), _X86),
        Port(
            "aarch64-clang",
            "Linux",
            "aarch64",
            "aarch64-clang",
            "clang++-19",  # A recent NDK's.
            ("aarch64-linux-gnu-gcc",),
            _ARM,
            "cortex-a53",
        ),
        _with_gcc("armv7", "arm", "arm-linux-gnueabihf", _ARM, "cortex-a7"),
        _with_gcc("riscv64", "riscv64", "riscv64-linux-gnu", ("scalar",), "rv64"),
        Port(
            "windows",
            "Windows",
            "x86_64",
            _MINGW,
            f"{_MINGW}-g++-posix",
            (f"{_MINGW}-gcc-posix", "-static-libgcc"),
            _X86,
        ),
        Port("macos", "macOS", "aarch64", "aarch64-macos", "python-zig", _ZIG_CC, _ARM),
    )
}
# Another compiler and another word size, which a change anywhere in the native code can break.
SHORT = (f"{MACHINE}-clang", "armv7")

_DEBIAN_PACKAGES = {
    "clang++": ["clang"],
    "clang++-19": ["clang-19"],
    "ld.lld": ["lld"],
    "aarch64-linux-gnu-g++": ["g++-aarch64-linux-gnu"],
    "arm-linux-gnueabihf-g++": ["g++-arm-linux-gnueabihf"],
    "riscv64-linux-gnu-g++": ["g++-riscv64-linux-gnu"],
    f"{_MINGW}-g++-posix": ["g++-mingw-w64-x86-64-posix"],
    "qemu-aarch64": ["qemu-user"],
    "qemu-arm": ["qemu-user"],
    "qemu-riscv64": ["qemu-user"],
    "wine": ["wine", "wine64"],
}


def chosen_ports(names: Sequence[str], short: bool) -> list[Port]:
    """With no names, all that this machine can build, or those of the short form."""
    buildable = {name: port for name, port in PORTS.items() if port.can_be_built}
    for name in names:
        if name not in buildable:
            raise ValueError(f"this machine has no port '{name}': use {', '.join(buildable)}")
    return [buildable[name] for name in names or (SHORT if short else buildable)]


def install_tools(programs: Sequence[str]) -> None:
    missing = {name for name in programs if not shutil.which(name)}
    if "python-zig" in missing:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "ziglang"], check=True)
    packages = sorted({each for name in missing for each in _DEBIAN_PACKAGES.get(name, [])})
    if packages:
        print("installing", *packages, flush=True)
        apt = [*(["sudo"] if os.geteuid() else []), "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        install = ["install", "-y", "--no-install-recommends", *packages]
        subprocess.run([*apt, *install], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ports", nargs="*", default=[], metavar="PORT")
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--programs", nargs="+", choices=_DEBIAN_PACKAGES, help="only these")
    args = parser.parse_args()
    try:
        ports = chosen_ports(args.ports, args.short)
        install_tools(args.programs or [name for port in ports for name in port.programs])
    except (ValueError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"ports: {error}")


if __name__ == "__main__":
    main()
