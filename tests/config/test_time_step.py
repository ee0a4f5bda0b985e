"""time.dt, the step given as a time. Its refusals are in test_config.py."""

import json
import re

import pytest
from support import read, small_config
from support.package import same_bits


def planned(gen, config):
    return json.loads(gen.run("plan", "--json", "--config", gen.write(config)).stdout)


def small(**changes):
    return small_config(samples=1, grid={"shape": [16, 16]}, **changes)


@pytest.mark.parametrize(
    ("changes", "dt"),
    [
        ({"medium": {"speed": {"uniform": [1, 2]}}}, 1 / 8 / 16 / 2),
        ({"equation": {"type": "heat", "diffusivity": 2}}, 1 / 8 / 16**2 / 2),
        ({"equation": {"type": "advection", "velocity": [1, -3]}}, 1 / 8 / 16 / 4),
        ({"solver": {"refine": 2}}, 1 / 8 / 16),
    ],
)
def test_it_gives_the_bits_of_the_same_courant_number(gen, changes, dt):
    by_dt, by_courant = (
        gen.samples(small(time={"steps": 10} | step, **changes)) for step in ({"dt": dt}, {"courant": 1 / 8})
    )
    assert same_bits(read(by_dt, "target"), read(by_courant, "target"))
    assert read(by_dt, "dimensions/time").tolist() == [0, 10 * dt]
    assert json.loads((by_dt / "config.json").read_text())["time"] == {"steps": 10, "dt": dt, "frames": 2}


@pytest.mark.parametrize(("end", "steps"), [(0.07, 7), (0.3, 30), (0.075, 8)])
def test_it_shrinks_only_if_it_does_not_land_on_the_end(gen, end, steps):
    plan = planned(gen, small(time={"dt": 0.01, "end": end}))
    assert (plan["steps"], plan["dt"]) == (steps, pytest.approx(end / steps, rel=1e-15))


@pytest.mark.parametrize(
    "changes",
    [
        {"medium": {"speed": 1500}, "solver": {"scheme": "verlet"}},
        {"equation": "heat", "solver": {"scheme": "euler"}},
    ],
)
def test_the_step_that_a_refusal_offers_is_the_longest_that_passes(gen, changes):
    def refusal(dt):
        return gen.run("--config", gen.write(small(time={"dt": dt, "steps": 4}, **changes)), status=2).stderr

    offered = float(re.search(r"at most (\S+),", refusal(1))[1])
    assert planned(gen, small(time={"dt": offered, "steps": 4}, **changes))["dt"] == offered
    assert "unstable" in refusal(1.002 * offered)


@pytest.mark.parametrize("solver", [{"scheme": "exact"}, {}, {"engine": "stencil"}], ids=str)
def test_without_named_steps_it_only_fixes_the_stored_times(gen, solver):
    one, many = (
        read(gen.samples(small(solver=solver, time={"dt": 0.5 / n, "steps": n})), "target") for n in (1, 64)
    )
    assert one == pytest.approx(many, abs=1e-6)
