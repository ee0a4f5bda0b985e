"""Builds gen and libwavegen with make, and puts them in the package. pyproject.toml holds the rest."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
VERSION_HEADER = ROOT / "generator" / "version.h"


def run(*command: str) -> None:
    try:
        subprocess.run(command, cwd=ROOT, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ExecError(
            f"{error}\nwavegen is built with make and a C compiler; see docs/install.md"
        ) from None


def make(*arguments: str) -> None:
    """The environment passes on CUDA, CC, CFLAGS, BUILD and the Makefile's other variables."""
    run(".ci/setup", *(["--check"] if os.environ.get("WAVEGEN_SETUP") == "0" else []), "build")
    run("make", f"-j{os.environ.get('JOBS') or min(16, len(os.sched_getaffinity(0)))}", *arguments)


class BuildWithMake(build_py):
    def run(self) -> None:
        if self.editable_mode:
            make("all")  # the package finds the checkout's build folder
            return
        package = Path(self.build_lib, "wavegen")
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        with tempfile.TemporaryDirectory() as folder:
            make("dist", f"DIST={folder}", "WITH_TESTS=0")
            for part in ("bin", "lib", "include", "licenses"):
                shutil.copytree(Path(folder, part), package / "_bundle" / part)
        shutil.copy(VERSION_HEADER, package / "_bundle")


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The library is loaded by ctypes, so the wheel fits every Python on its platform."""
        return "py3", "none", super().get_tag()[2]


setup(
    version=VERSION_HEADER.read_text().split('"')[1],
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithMake, "bdist_wheel": AnyPythonWheel},
    options={"build": {"build_base": "build/python"}},
)
