"""Given a CPU with FMA, GCC 12 fuses a plain complex product in spite of -ffp-contract=off."""

import platform
import shutil
import subprocess

import pytest
from support import ROOT

SOURCES = ["kernels/chebyshev/warp.c", "kernels/cpu/bluestein32.c", "kernels/cpu/bluestein64.c"]


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("gcc"), reason="needs GCC for x86-64")
@pytest.mark.parametrize("source", SOURCES)
def test_flags_that_allow_fma_fuse_no_complex_product(source):
    """A build with CFLAGS=-march=native would otherwise give other bits than the usual one."""
    if not (ROOT / source).exists():
        pytest.skip("needs the sources")
    flags = ["-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}", "-O3", "-mavx2", "-mfma", "-ffp-contract=off"]
    assembly = subprocess.check_output(["gcc", *flags, "-S", "-o-", ROOT / source], text=True)
    assert "vfmaddsub" not in assembly and "vfmsubadd" not in assembly
