"""`make bench` at tiny sizes: every row appears, and no wrong result is ever timed."""

import importlib.util
import itertools
import json
import os
import re
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
from support import ENDURANCE, GEN, ROOT

from bench import equal_error, labels, page, planning, rivals, targets, truth
from bench.__main__ import contests
from bench.native import Unmeasured
from bench.peers import PEERS
from bench.race import Entrant, Race, tables
from bench.solvers import SAME, cases_for
from bench.trial import Trial

CASES = {case.name: case for case in cases_for("cpu")}
GPU_CASES = {case.name: case for case in cases_for("cuda")}
EXACT = CASES["ensemble"].shrunk()
TIMES = "\N{MULTIPLICATION SIGN}"


def needs(package):
    if package != "baseline" and not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed; see bench/requirements.txt")


def bench(folder, *arguments):
    command = [sys.executable, "-m", "bench", "--gen", GEN, "--quick", "--device", "cpu", *arguments]
    command += ["--disk", folder, "--tmpfs", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def new_trial(device="cpu", **changes):
    return replace(Trial(GEN, device, seconds=0.01, quick=False, peers=["baseline"]), **changes)


def raced(trial, name, entrants):
    race = Race(trial, name)
    race.entrants = entrants
    race.run()
    return race.entrants


@pytest.mark.heavy
@pytest.mark.endurance
def test_every_cpu_target_is_measured(tmp_path):
    """But for those that need a library or a release, whose cases must still have wavegen's figure."""
    (tmp_path / "scratch").mkdir()
    groups = {target.case.partition(":")[0] for target in targets.TARGETS["cpu"]}
    options = ["--peers", "baseline", "--repeats", "0", "--save", tmp_path / "figures.json"]
    report = bench(tmp_path / "scratch", *options, "--cases", *groups)
    saved = Trial(**json.loads((tmp_path / "figures.json").read_text()))
    for target in targets.TARGETS["cpu"]:
        assert f"| {target.what} |" in report
        assert saved.figures[target.figure] > 0
        assert target.value(saved) or target.other in ("peer", "release", *equal_error.RIVALS)
    assert "Could not run" not in report
    assert re.search(rf"\| {re.escape(PEERS['baseline'])} \|.*\| [\d.]+e-\d+ \|", report)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.heavy
def test_the_python_classes_are_measured(tmp_path):
    report = bench(tmp_path, "--cases", "loaders", "--repeats", "0")
    assert all(word in report for word in ("Stream", "Solver", "windows")) and "not measured" not in report


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("case", "peers", "bound"),
    [
        (EXACT, ["baseline"], 1e-5),
        (GPU_CASES["main"].shrunk(), ["deepwave_scalar", "jax_stencil", "torch_compile"], 1e-4),
        pytest.param(
            CASES["sides:open:8"].shrunk(), ["deepwave_scalar", "devito_scalar"], 2e-3, marks=ENDURANCE
        ),
        (CASES["survey"].shrunk(), ["deepwave_scalar", "devito_scalar"], 2e-3),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_peers_agree_with_wavegen(monkeypatch, case, peers, bound):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")  # the step is ours to test, and the slow compiler is not
    for peer in peers:
        needs(peer.partition("_")[0])
    trial = new_trial(peers=list(PEERS))
    with Race(trial, case.name) as race:
        replace(case, peers=peers).enter(race)
        assert not trial.unmeasured and len(race.entrants) == 1 + len(peers)
        assert all(entrant.error < bound and entrant.again() > 0 for entrant in race.entrants[1:])


def test_the_kernel_that_gen_chooses_is_the_one_timed():
    trial, settings = new_trial(), CASES["sides:wall:2"].shrunk().settings()
    assert trial.kernels(settings, 1, "ensemble") == [row["kernel"] for row in trial.bench_rows(settings, 1)]
    with pytest.raises(Unmeasured, match="samples"):
        trial.kernels({"samples": -1}, 1, "ensemble")


def test_a_wrong_result_is_named_and_not_timed():
    trial = new_trial()
    work = replace(GPU_CASES["main"], shape=(32, 32), steps=5).reference(trial)
    with Race(trial, "main") as race:
        for factor in (1.01, np.nan):
            race.peer("baseline", replace(work, answer=factor * work.answer), SAME, [1])
    assert not race.entrants and ["from the reference" in line for line in trial.unmeasured] == [True] * 2


def test_labels_that_are_not_exact_fail_their_row():
    small = replace(
        EXACT, changes={"grid": {"shape": [64, 64]}, "families": [{"type": "point", "width": 0.06}]}
    )
    assert small.exact_error(new_trial()) <= 1e-5
    with pytest.raises(Unmeasured, match="from the exact ones"):
        replace(small, changes=small.changes | {"solver.scheme": "verlet"}).exact_error(new_trial())


@pytest.mark.heavy
@pytest.mark.parametrize(("peers", "asked"), [((), ()), (("absent",), ("absent",)), (("absent",), ())])
def test_a_row_has_no_verdict_unless_all_its_peers_ran(monkeypatch, peers, asked):
    """The one that failed, or was left out, might have been the fastest."""
    monkeypatch.setitem(PEERS, "absent", "Absent")
    trial = new_trial(peers=["baseline", *asked])
    case = replace(GPU_CASES["main"].shrunk(), peers=("baseline", *peers))
    assert list(tables(trial, [case.contest()]))
    assert trial.figures["main peer"] > 0 and len(trial.unmeasured) == len(asked)
    verdict = targets.Target("main", "", "peer", 1).row(trial)[-1]
    assert verdict in (["none: not all ran"] if peers else ["met", "**missed**"])


def test_a_preset_without_a_plan_leaves_no_verdict(tmp_path):
    (tmp_path / "good.json").write_text((ROOT / "configs/ensemble.json").read_text())
    (tmp_path / "bad.json").write_text('{"samples": -1}')
    trial = new_trial(presets=tmp_path)
    assert "`good`" in planning.measure(trial) and trial.failed
    assert "| none: not all ran |" in targets.as_table(trial, ["plan"])


def test_another_program_is_not_taken_for_the_release(tmp_path):
    (tmp_path / "gen").write_text("#!/bin/sh\necho wavegen 1.0.0\n")
    (tmp_path / "gen").chmod(0o755)
    with pytest.raises(Unmeasured, match=r"is wavegen 1\.0\.0"):
        CASES["presets:wave-gauss"].enter_release(Race(new_trial(), ""), tmp_path / "gen")


def test_a_peer_that_is_missing_or_dies_is_named():
    with Race(trial := new_trial(), "main") as race:
        race.python("peer", "A", "baseline", importlib.import_module, "absent")
        race.python("peer", "B", "baseline", os._exit, 3)
    assert "No module named" in trial.unmeasured[0] and "B in main: its process ended" in trial.unmeasured[1]


def test_repeats_take_turns_and_a_figure_is_their_median():
    turns, trial = [], replace(new_trial(), repeats=3)

    def entrant(key, team, first, *rates):
        left = list(rates)

        def again():
            turns.append(key)
            if not left:
                raise Unmeasured("it crashed")
            return left.pop(0)

        return Entrant(team, key.upper(), again, [first])

    ours, slow = entrant("a", "ours", 1000, 90, 110, 100), entrant("slow", "peer", 0.1)
    entrants = [ours, entrant("b", "peer", 5, 40, 10, 20), entrant("c", "peer", 5, 70), slow]
    assert [e.program for e in raced(trial, "main", entrants)] == ["A", "B", "SLOW"]
    assert "".join(turns) == "abcabcab" and trial.unmeasured == ["C in main: it crashed"]
    row = targets.Target("main", "Case", "peer", 6).full_row(trial)
    assert row[:-1] == ["Case", "100 ±10%", "B", "20.0 ±75%", f"5.00{TIMES}", f"≥ 6.00{TIMES}"]
    assert row[-1] == "none: not all ran"  # C was ahead of B when it crashed


def test_a_slow_case_has_three_repeats_with_its_first_timing():
    slow = Entrant("ours", "", lambda: 2, [4], batch=8)
    assert raced(new_trial(repeats=5), "main", [slow])[0].rates == [4, 2, 2]


def test_a_target_may_bound_a_rate_or_a_time():
    raced(trial := new_trial(), "a", [Entrant("ours", "", None, [10]), Entrant("beside", "", None, [20])])
    kinds = [("", 5), ("beside", 1), ("beside", 3, str, True), ("peer", 1)]
    rows = [targets.Target("a", "", *kind).row(trial)[1::2] for kind in kinds]
    assert rows == [
        [f"10.0{TIMES}", "met"],
        [f"0.500{TIMES}", "**missed**"],
        ["2.0", "met"],
        ["not measured", ""],
    ]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_target_names_a_case_of_its_device(device):
    names = {contest.name for contest in contests(new_trial(device))}
    for target in targets.TARGETS[device]:
        assert target.case in names or target.case.startswith(("storage:", "streamed:", "plan"))


@pytest.mark.parametrize("cells", [80, 144, 256])
def test_any_grid_is_judged_at_the_stored_points(cells):
    def wave(n):
        x, y = np.ogrid[:n, :n]
        return np.sin(2 * np.pi * (3 * x - 31 * y) / n + 1)[None]

    assert truth.mean_error(wave(cells), wave(labels.CELLS)) < 1e-12
    assert truth.mean_error(np.nan * wave(8), wave(8)) == np.inf


def test_the_truth_reflects_a_pulse_at_a_stored_interface():
    """From speed 1 into speed 2, a third comes back and four thirds go on. The interface is on a face."""
    x, face, end = np.arange(64) / 64, 31.5 / 64, 0.25

    def pulse(at):
        return np.exp(-(((at - 0.33) / 0.04) ** 2))

    near = pulse(x - end) + pulse(x + end) + pulse(2 * face - x - end) / 3
    far = 4 / 3 * pulse(face + (x - face) / 2 - end)
    start, slowness = (np.tile(row, (1, 64, 1)) for row in (pulse(x), np.where(x < face, 1, 0.25)))
    solved = truth.in_medium(truth.resampled(start, 192), truth.resampled(slowness, 192, True) ** -0.5, end)
    inside = (x > 0.2) & (x < 0.85)  # nothing has come back from the other interface
    assert np.abs(solved[0, 0, ::3] - np.where(x < face, near, far) / 2)[inside].max() < 1e-3


def test_every_rival_has_settings():
    for (medium, error), library in itertools.product(rivals.ROWS, equal_error.RIVALS):
        assert rivals.found(medium, error, library)


@pytest.mark.heavy
@pytest.mark.parametrize("library", equal_error.RIVALS)
def test_a_rivals_error_is_measured_and_not_assumed(library):
    needs(library)
    smooth = labels.Labels(new_trial(), "smooth", 2)
    setting, modelled = rivals.tried(smooth, 8, 112)
    with Race(trial := new_trial(peers=[library]), "smooth") as race:
        for bound in (0.05, 0.001):
            equal_error.enter_rival(race, smooth, library, setting, bound)
        assert [entrant.error for entrant in race.entrants] == [pytest.approx(modelled, rel=0.02)]
        assert "from the reference" in trial.unmeasured[0]
        with pytest.raises(Unmeasured, match="its error is"):
            equal_error.enter_ours(race, smooth, 0.05, 1e-5)


@pytest.mark.heavy
def test_the_page_takes_each_case_from_its_last_run(tmp_path, monkeypatch):
    needs("matplotlib")
    runs = [{"cube:128:2": 2, "survey": 5}, {"cube:128:2": 4, "cube:128:8": 3}]
    for number, leads in enumerate(runs):
        trial = replace(new_trial(), gen="gen", machine="- Hardware: cpu, 24.8 GB of 25.3 GB free")
        for case, lead in leads.items():
            raced(trial, case, [Entrant("ours", "", None, [lead]), Entrant("peer", "Devito", None, [1])])
        trial.doubtful.append("cube:128:8 peer")
        (tmp_path / f"{number}.json").write_text(json.dumps(asdict(trial), default=str))
    copy = tmp_path / "performance.md"
    copy.write_bytes((ROOT / "docs/performance.md").read_bytes())
    monkeypatch.setattr(sys, "argv", ["page", f"{tmp_path}/0.json", f"{tmp_path}/1.json", f"--page={copy}"])
    page.main()
    text, original = copy.read_text(), (ROOT / "docs/performance.md").read_text()
    written = text.partition(page.BEGIN)[2].partition(page.END)[0]
    assert re.findall(rf"\n\| (\S+) .* (\S+){TIMES} \|(?=\n)", written) == [
        ("Seismic", "5.00"),
        ("128³,", "4.00"),
    ]
    assert "Verdict" not in written and "≥" not in written
    assert written.strip().endswith("|\n\n- Hardware: cpu, 25.3 GB")
    assert text.partition(page.END)[2] == original.partition(page.END)[2]
    assert (tmp_path / "performance.png").read_bytes().startswith(b"\x89PNG")
