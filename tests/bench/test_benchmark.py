"""`make bench` at tiny sizes: every row appears, and no wrong result is ever timed."""

import importlib.util
import itertools
import json
import re
import subprocess
import sys
from dataclasses import asdict, replace

import h5py
import numpy as np
import pytest
from support import GEN, ROOT

from bench import equal_error, labels, limits, page, planning, race, rivals, solvers, targets, truth
from bench.cases import PEERS, cases_for
from bench.native import Unmeasured
from bench.process import Processes
from bench.trial import Trial

CASES = {case.name: case for case in cases_for("cpu")}
GPU_CASES = {case.name: case for case in cases_for("cuda")}
EXACT = CASES["ensemble"].shrunk()
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.fixture(scope="module")
def processes():
    with Processes() as started:
        yield started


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


def verdicts(trial):
    return {target.divisor: target.row(trial)[-1] for target in targets.TARGETS[trial.device]}


@pytest.mark.heavy
@pytest.mark.endurance
def test_every_cpu_target_is_measured(tmp_path):
    """But for those that need a library or a release, whose cases must still have wavegen's figure."""
    (tmp_path / "scratch").mkdir()
    groups = {target.group for target in targets.TARGETS["cpu"]}
    options = ["--peers", "baseline", "--repeats", "0", "--save", tmp_path / "figures.json"]
    report = bench(tmp_path / "scratch", *options, "--cases", *groups)
    saved = Trial(**json.loads((tmp_path / "figures.json").read_text()))
    for target in targets.TARGETS["cpu"]:
        assert f"| {target.what} |" in report
        assert saved.figures[target.figure] > 0
        assert target.value(saved) or target.divisor.split()[1] in ("peer", "release", *equal_error.RIVALS)
    assert "Could not run" not in report
    assert re.search(rf"\| {re.escape(PEERS['baseline'])} \|.*\| \de-\d+ \|", report)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.heavy
def test_the_limits_are_measured():
    measured = limits.measure(new_trial())
    assert set(measured) == {1, None}
    assert all(limit.by_arithmetic() > 0 and limit.by_memory(3) > 0 for limit in measured.values())


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("case", "peers", "bound"),
    [
        (EXACT, ["baseline"], 1e-5),
        (GPU_CASES["main"].shrunk(), ["deepwave_scalar", "devito_scalar", "jax_stencil"], 1e-4),
        (GPU_CASES["medium"].shrunk(), ["jax_stencil", "torch_compile"], 1e-4),
        (CASES["sides:open:8"].shrunk(), ["deepwave_scalar", "devito_scalar"], 2e-3),
        (CASES["survey"].shrunk(), ["deepwave_scalar", "devito_scalar"], 2e-3),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_peers_agree_with_wavegen(tmp_path, monkeypatch, processes, case, peers, bound):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")  # the step is ours to test, and the slow compiler is not
    for peer in peers:
        needs(peer.partition("_")[0])
    trial = new_trial()
    ready = solvers.ready_peers(trial, processes, case, peers, solvers.write_reference(trial, case, tmp_path))
    assert not trial.unmeasured and {entrant.key for entrant in ready} == set(peers)
    assert all(entrant.error < bound and entrant.again() > 0 for entrant in ready)


def test_the_kernel_that_gen_chooses_is_the_one_timed():
    problem = new_trial(), CASES["sides:wall:2"].shrunk().settings(), 1, "ensemble"
    assert race.kernel(*problem).key == race.kernels(*problem)[0].key != "plain"
    with pytest.raises(Unmeasured, match="samples"):
        new_trial().first_kernel({"samples": -1}, 1, "ensemble")


@pytest.mark.parametrize("factor", [1.01, float("nan")])
def test_a_wrong_result_is_named_and_not_timed(tmp_path, processes, factor):
    trial = new_trial()
    reference = solvers.write_reference(trial, EXACT, tmp_path)
    with h5py.File(reference, "r+") as shard:
        shard["t0_fields/pressure"][0, -1] *= factor
    assert solvers.ready_peers(trial, processes, EXACT, ["baseline"], reference) == []
    assert "from the reference" in trial.unmeasured[0] and not trial.figures


def test_labels_that_are_not_exact_fail_their_row():
    assert solvers.exact_error(new_trial(), EXACT) <= 1e-5
    with pytest.raises(Unmeasured, match="from the exact ones"):
        solvers.exact_error(new_trial(), replace(EXACT, changes=EXACT.changes | {"solver.scheme": "verlet"}))


@pytest.mark.heavy
@pytest.mark.parametrize(("peers", "asked"), [((), ()), (("absent",), ("absent",)), (("absent",), ())])
def test_a_row_has_no_verdict_unless_all_its_peers_ran(monkeypatch, processes, peers, asked):
    """The one that failed, or was left out, might have been the fastest."""
    monkeypatch.setitem(PEERS, "absent", "Absent")
    trial = new_trial(peers=["baseline", *asked])
    solvers.run_case(trial, processes, replace(EXACT, peers=("baseline", *peers)))
    assert trial.figures["ensemble peer"] > 0 and len(trial.unmeasured) == len(asked)
    assert verdicts(trial)["ensemble peer"] in (["none: not all ran"] if peers else ["met", "**missed**"])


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
        solvers.released(new_trial(gen=tmp_path / "gen"), CASES["presets:wave-gauss"])


def test_a_missing_peer_is_named_and_a_dead_process_is_replaced(processes):
    process = processes.get("baseline", 1)
    with pytest.raises(Unmeasured, match="No module named"):
        process.ask("prepare", "absent", "", "cpu", [1], 0, 1)
    process.close()
    with pytest.raises(Unmeasured, match="ended with status"):
        process.ask("release")
    assert processes.get("baseline", 1).ask("release") is None


def test_repeats_take_turns_and_a_figure_is_their_median():
    turns, trial = [], replace(new_trial(), repeats=3)

    def entrant(key, team, first, *rates):
        left = list(rates)

        def again():
            turns.append(key)
            if not left:
                raise Unmeasured("it crashed")
            return left.pop(0)

        return race.Entrant(key, key.upper(), team, [first], again)

    ours, slow = entrant("a", "wavegen", 1000, 90, 110, 100), entrant("slow", "peer", 0.1)
    entrants = [ours, entrant("b", "peer", 5, 40, 10, 20), entrant("c", "peer", 5, 70), slow]
    assert [e.key for e in race.run(trial, "main", entrants)] == ["a", "b", "slow"]
    assert "".join(turns) == "abcabcab" and trial.unmeasured == ["C in main: it crashed"]
    row = targets.against("main", "Case", "peer", 6).full_row(trial)
    assert row[:-1] == ["Case", "100 ±10%", "B", "20.0 ±75%", f"5.00{TIMES}", f"≥ 6.00{TIMES}"]
    assert row[-1] == "none: not all ran"  # C was ahead of B when it crashed


def test_a_slow_case_has_three_repeats_with_its_first_timing():
    slow = race.Entrant("a", "", "wavegen", [4], lambda: 2, batch=8)
    assert race.run(replace(new_trial(), repeats=5), "main", [slow])[0].rates == [4, 2, 2]


def test_targets_are_judged_in_their_own_units():
    trial, case = new_trial("cuda"), cases_for("cuda")[0]
    race.run(
        trial,
        "main",
        [race.Entrant("resident", "", "wavegen", [26_000]), race.Entrant("x", "", "peer", [2_000])],
    )
    solvers.note_limits(trial, case, solvers.Limits(32e12, 4e12))
    rows = [target.row(trial)[1::2] for target in targets.TARGETS["cuda"][:3]]
    assert rows == [
        ["2,284 Gcell/s", "met"],  # 26,000 * 501 * 501 * 350
        [f"13.0{TIMES}", "**missed**"],
        ["not measured", ""],
    ]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_target_names_a_case_of_its_device(device):
    names = {case.name for case in cases_for(device)} | set(map(":".join, equal_error.ALL_ROWS))
    on_their_own = ("storage", "loaders", "plan", "gradient", "helmholtz", "elastic-fwi")
    for target in targets.TARGETS[device]:
        assert target.group in on_their_own or target.figure.split()[0] in names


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
def test_a_rivals_error_is_measured_and_not_assumed(processes, library):
    needs(library)
    smooth = labels.Labels(new_trial(), "smooth", 2)
    setting, modelled = rivals.tried(smooth, 8, 112)
    measured = equal_error.rival(smooth, processes, library, setting, 0.05).error
    assert measured == pytest.approx(modelled, rel=0.02)
    with pytest.raises(Unmeasured, match="from the reference"):
        equal_error.rival(smooth, processes, library, setting, 0.001)
    with pytest.raises(Unmeasured, match="its error is"):
        equal_error.ours(smooth, 0.05, 1e-5)


@pytest.mark.heavy
def test_the_page_takes_each_case_from_its_last_run(tmp_path, monkeypatch):
    needs("matplotlib")
    runs = [{"cube:128:2": 2, "survey": 5}, {"cube:128:2": 4, "cube:128:8": 3}]
    for number, leads in enumerate(runs):
        trial = replace(new_trial(), gen="gen", machine="- Hardware: cpu, 24.8 GB of 25.3 GB free")
        for case, lead in leads.items():
            race.run(
                trial,
                case,
                [race.Entrant("a", "", "wavegen", [lead]), race.Entrant("b", "Devito", "peer", [1])],
            )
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
