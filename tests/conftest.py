import os

# Before NumPy loads: its threads would only fight those of the other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Debian's HDF5 links GnuTLS, which gen never uses and which takes a quarter of each start to set itself up.
os.environ.setdefault("GNUTLS_NO_IMPLICIT_INIT", "1")

import pytest
from support import Gen
from support.emulation import EMULATED, UNALLOCATED


@pytest.fixture
def gen(tmp_path):
    return Gen(tmp_path)


@pytest.fixture(params=["portable", "avx2", "avx512"])
def instruction_set(request, gen, monkeypatch):
    """Runs the test once for each form of the CPU's kernels that this machine can execute."""
    monkeypatch.setenv("WAVEGEN_CPU", request.param)
    if f", {request.param}: " not in gen.run("devices", env={"CUDA_VISIBLE_DEVICES": ""}).stdout:
        pytest.skip(f"this processor lacks {request.param}")


@pytest.fixture
def emulated(tmp_path, monkeypatch):
    if not (EMULATED / "gen").exists():
        pytest.skip("the emulated gen is not built; `make test` builds it")
    for name in UNALLOCATED:
        monkeypatch.delenv(name, raising=False)
    return Gen(tmp_path, EMULATED / "gen")


@pytest.fixture(autouse=True)
def no_sanitized_library(monkeypatch):
    """The sanitizer's run time would end a Python that was not started with it."""
    if os.environ.get("WAVEGEN_SANITIZED"):
        monkeypatch.setattr(
            "wavegen._native.Library.get",
            lambda: pytest.skip("a sanitized library cannot be loaded into Python"),
        )
