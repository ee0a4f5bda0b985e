"""`make bench` at tiny sizes: every row appears, and no wrong result is ever timed."""

import importlib.util
import json
import os
import re
import subprocess
import sys
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest
from support import ENDURANCE, GEN, ROOT

from bench import labels, page, rivals, same_scheme, truth, whole_runs
from bench.case import Case, Target
from bench.cases import GPU_PEERS, LAYERED, cases, stepped, whole
from bench.peers import PEERS
from bench.peers.work import Work
from bench.processes import Unmeasured
from bench.race import Race
from bench.timing import Result
from bench.trial import TINY, Trial

QUICK = Trial(GEN, "cpu", 0.01, True, [])
SQUARE = stepped(QUICK, [64, 64], 100)
SCALAR = ["deepwave:scalar", "devito:scalar"]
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


@pytest.mark.heavy
@pytest.mark.endurance
def test_every_cpu_target_is_measured(tmp_path):
    """But for those that need a library, whose cases must still have wavegen's figure."""
    (tmp_path / "scratch").mkdir()
    options = ["--peers", "baseline", "--repeats", "0", "--save", tmp_path / "figures.json"]
    report = bench(tmp_path / "scratch", *options, "--cases", *{case.group for case in cases(QUICK)})
    saved = json.loads((tmp_path / "figures.json").read_text())["results"]
    for case in cases(QUICK):
        results = [Result(**each) for each in saved[case.name]]
        assert f"| {case.title} |" in report and results[0].rate > 0
        assert all(target.value(results) or target.against in ("peer", *PEERS) for target in case.targets)
    assert "Could not run" not in report
    assert re.search(rf"\| {re.escape(PEERS['baseline'])} \| [\d.]+e-\d+ \|", report)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.heavy
def test_the_python_classes_are_measured(tmp_path):
    report = bench(tmp_path, "--cases", "loaders", "--repeats", "0")
    assert all(word in report for word in ("Stream", "Solver", "windows")) and "not measured" not in report


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("preset", "settings", "peers", "bound"),
    [
        pytest.param("ensemble", SQUARE, ["baseline:loops"], 1e-5, id="loops"),
        pytest.param("ensemble", SQUARE, GPU_PEERS, 1e-4, id="main"),
        pytest.param(
            "ensemble",
            SQUARE | LAYERED | {"boundary": "open", "solver.order": 8},
            SCALAR,
            2e-3,
            marks=ENDURANCE,
            id="open",
        ),
        pytest.param(
            "seismic-curved",
            whole(QUICK) | {"solver": {"scheme": "verlet", "order": 4}},
            SCALAR,
            2e-3,
            id="survey",
        ),
    ],
)
def test_the_peers_agree_with_wavegen(monkeypatch, preset, settings, peers, bound):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")  # the step is ours to test, and the slow compiler is not
    for peer in peers:
        needs(peer.partition(":")[0])
    trial = new_trial(peers=list(PEERS), repeats=1)
    Case("case", "", partial(same_scheme.against_peers, preset, settings, peers)).run(trial)
    assert not trial.failures() and len(trial.results["case"]) == 1 + len(peers)
    assert all(result.error < bound and result.rate > 0 for result in trial.results["case"][1:])


def test_the_kernel_that_gen_chooses_is_the_one_timed():
    trial = new_trial()
    assert trial.kernels("ensemble", SQUARE, 1)[0] == trial.bench("ensemble", SQUARE, threads=1)["kernel"]
    with pytest.raises(Unmeasured, match="samples"):
        trial.kernels("ensemble", {"samples": -1}, 1)


def test_a_wrong_result_is_named_and_not_timed():
    with Race(trial := new_trial(), "main") as race:
        with trial.shard("ensemble", TINY | {"solver.scheme": "leapfrog"}, 1) as shard:
            work = Work.read(shard)
        for factor in (1.01, np.nan):
            race.peer("baseline:loops", replace(work, answer=factor * work.answer), same_scheme.SAME, [1])
    assert [("from the reference" in each.failure, each.rates) for each in race.results] == [(True, [])] * 2


def test_labels_that_are_not_exact_fail_their_row():
    small = {"samples": 2, "grid": {"shape": [64, 64]}, "families": [{"type": "point", "width": 0.06}]}
    trial = new_trial(peers=[])
    for name, settings in {"exact": small, "stepped": small | {"solver.scheme": "verlet"}}.items():
        Case(name, "", partial(same_scheme.exact, settings)).run(trial)
    assert trial.results["exact"][0].error <= 1e-5
    assert "from the exact ones" in trial.failures("ours")[0] and not trial.results["stepped"][0].rates


@pytest.mark.parametrize(("peers", "asked"), [((), ()), (["absent:x"], ["absent"]), (["absent:x"], ())])
def test_a_row_has_no_verdict_unless_all_its_peers_ran(monkeypatch, peers, asked):
    """The one that failed, or was left out, might have been the fastest."""
    monkeypatch.setitem(PEERS, "absent", "Absent")
    with Race(trial := new_trial(peers=asked), "main") as race:
        race.add(Result([2], team="ours"))
        race.add(Result([1], team="peer"))
        for peer in peers:
            race.peer(peer, None, 0, [1])
    assert len(trial.failures()) == len(asked)
    assert Target("peer", 1).cells("", race.results)[-1] == ("none: not all ran" if peers else "met")


def test_a_preset_without_a_plan_leaves_no_verdict():
    trial, target = new_trial(), Target("allowed", 1, is_time=True)
    for preset in ("ensemble", "absent"):
        Case(preset, "", partial(whole_runs.plan, preset)).run(trial)
    assert target.value(trial.results["ensemble"]) and len(trial.failures("ours")) == 1
    assert target.cells("The plan", trial.results["absent"])[4::2] == ["not measured", ""]


def test_a_peer_that_is_missing_or_dies_is_named():
    with Race(trial := new_trial(), "main") as race:
        race.python("peer", "A", "baseline", importlib.import_module, "absent")
        race.python("peer", "B", "baseline", os._exit, 3)
    assert "No module named" in trial.failures()[0] and "B in main: its process ended" in trial.failures()[1]


def test_repeats_take_turns_and_a_figure_is_their_median():
    turns, race = [], Race(new_trial(repeats=3), "main")

    def enter(key, team, first, *rates):
        left = list(rates)

        def again():
            turns.append(key)
            if not left:
                raise Unmeasured("it crashed")
            return left.pop(0)

        race.add(Result([first], key.upper(), team), again)

    enter("a", "ours", 1000, 90, 110, 100)
    enter("b", "peer", 5, 40, 10, 20)
    enter("c", "peer", 5, 70)
    enter("slow", "peer", 0.1)
    race.repeat()
    assert "".join(turns) == "abcabcab" and race.trial.failures() == ["C in main: it crashed"]
    row = Target("peer", 6).cells("Case", race.results)
    assert row[:-1] == ["Case", "100 ±10%", "B", "20.0 ±75%", f"5.00{TIMES}", f"≥ 6.00{TIMES}"]
    assert row[-1] == "none: not all ran"  # C was ahead of B when it crashed


def test_a_slow_case_has_three_repeats_with_its_first_timing():
    race = Race(new_trial(repeats=5), "main")
    slow = race.add(Result([4], batch=8), lambda: 2)
    race.repeat()
    assert slow.rates == [4, 2, 2]


def test_a_target_may_bound_a_rate_or_a_time():
    results = [Result([10], team="ours"), Result([20], team="beside")]
    kinds = [("", 5), ("beside", 1), ("beside", 3, str, True), ("peer", 1)]
    assert [Target(*kind).cells("A", results)[4::2] for kind in kinds] == [
        [f"10.0{TIMES}", "met"],
        [f"0.500{TIMES}", "**missed**"],
        ["2.0", "met"],
        ["not measured", ""],
    ]


def test_every_row_of_the_page_has_its_case():
    written = (ROOT / "docs/performance.md").read_text().partition(page.BEGIN)[2].partition(page.END)[0]
    titles = {target.cells(case.title, [])[0] for case in cases(new_trial()) for target in case.targets}
    assert set() < set(re.findall(r"^\| (.*?) \| [\d,.]+ ", written, re.M)) <= titles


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


@pytest.mark.parametrize("library", labels.RIVALS)
def test_every_rival_has_settings(library):
    assert all(
        labels.found(medium, error, library) for medium in rivals.ROWS for error in rivals.ROWS[medium]
    )


@pytest.mark.heavy
@pytest.mark.parametrize("library", labels.RIVALS)
def test_a_rivals_error_is_measured_and_not_assumed(library):
    needs(library)
    smooth = labels.Labels(QUICK, "smooth")
    setting, modelled = rivals.tried(smooth, 8, 112)
    with Race(new_trial(peers=[library]), "smooth") as race:
        for bound in (0.05, 0.001):
            smooth.enter_rival(race, library, setting, bound)
        assert race.results[0].error == pytest.approx(modelled, rel=0.02)
        assert "from the reference" in race.results[1].failure
        with pytest.raises(Unmeasured, match="its error is"):
            race.wavegen_within(labels.PRESET, smooth.settings, lambda _: 0.01, 0.001)


@pytest.mark.heavy
def test_the_page_takes_each_case_from_its_last_run(tmp_path, monkeypatch):
    needs("matplotlib")
    runs = [{"cube:128:2": 2, "survey": 5}, {"cube:128:2": 4, "cube:128:8": 3}]
    for number, leads in enumerate(runs):
        trial = new_trial()
        for case, lead in leads.items():
            trial.results[case] = [Result([lead], team="ours"), Result([1], "Devito", "peer")]
        trial.results.get("cube:128:8", []).append(Result([], team="peer"))
        saved = asdict(trial) | {"machine": "- Hardware: cpu, 24.8 GB of 25.3 GB free"}
        (tmp_path / f"{number}.json").write_text(json.dumps(saved, default=str))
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
