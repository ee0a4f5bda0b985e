"""A Solver under Ctrl-C, and in other threads and processes."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wavegen
from support.package import ctrl_c_at, joined, same_bits
from support.solvers import BASE, SHAPE, C, P


def test_ctrl_c_ends_a_call_and_the_solver_goes_on():
    """All the samples would take minutes."""
    solver = wavegen.Solver(BASE | {"time": {"steps": 1000}, "output": {"shape": [1, 1]}}, threads=1)
    want = solver(P[:1], speed=1.5)["y"]
    with ctrl_c_at("solver_wait"):
        solver(np.broadcast_to(P[0], (1_000_000, *SHAPE)), speed=1.5)
    assert same_bits(solver(P[:1], speed=1.5)["y"], want)


def test_closing_ends_another_threads_call():
    """Whether the timer comes before the call or during it."""
    solver = wavegen.Solver(BASE | {"time": {"steps": 1000}, "output": {"shape": [1, 1]}}, threads=1)
    threading.Timer(0.05, solver.close).start()
    with pytest.raises(wavegen.ConfigError, match="closed"):
        solver(np.broadcast_to(P[0], (1_000_000, *SHAPE)), speed=1.5)


@pytest.mark.parametrize("opener", [wavegen.Solver, wavegen.Stream])
def test_ctrl_c_ends_an_opening_whose_read_hangs(tmp_path, monkeypatch, opener):
    """A pipe that nobody writes to stands for a disk that does not answer."""
    monkeypatch.setattr("wavegen._library._CANCEL_SECONDS", 0.05)
    os.mkfifo(path := tmp_path / "config.json")

    def interrupt_the_read():
        writers.append(open(path, "wb"))  # noqa: SIM115 (this returns once the library has opened the pipe)
        os.kill(os.getpid(), signal.SIGINT)

    writers, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt_the_read, daemon=True).start()
            opener(path)
    finally:
        signal.signal(signal.SIGINT, before)
    writers[0].close()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_copies_and_forked_children_can_call_it():
    solver = wavegen.Solver(BASE)
    want = solver(P[:8], speed=C[:8])["y"]
    with ThreadPoolExecutor(4) as pool:
        assert same_bits(joined(pool.map(lambda i: solver(P[i : i + 1], speed=C[i]), range(8)), "y"), want)
    assert same_bits(pickle.loads(pickle.dumps(solver))(P[:8], speed=C[:8])["y"], want)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(not same_bits(solver(P[:8], speed=C[:8])["y"], want))
    )
    child.start()
    child.join()
    assert child.exitcode == 0
