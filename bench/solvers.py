"""wavegen beside peers that take the same steps, and beside itself with one setting changed."""

import math
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import truth
from .native import Unmeasured, output_of
from .peers.work import Work
from .race import Contest, Race
from .trial import Settings, Trial

EXACT = 1e-5
# For a peer's distance from wavegen. Rounding reaches 6e-4 after 5,000 steps; a wrong scheme gives 2e-2.
SAME = 1e-3
LAYERED = {"speed": {"type": "layers", "range": [1, 2]}}


@dataclass(frozen=True)
class Case:
    name: str
    remark: str
    shape: tuple[int, ...]
    steps: int  # 0 where the plan chooses them
    changes: Settings = field(default_factory=dict)
    peers: tuple[str, ...] = ()  # modules of `peers`
    beside: tuple[str, Settings] | None = None  # another way to run wavegen: its name, and what it changes
    preset: str = ""  # keeps its own grid, time and sources, which the case only describes
    threads: int = 1  # on a CPU; what runs beside it has one
    single: bool = False  # one sample, not many
    frames: int = 2
    shots: int = 1

    @property
    def base(self) -> str:
        return self.preset or "ensemble"

    @property
    def is_exact(self) -> bool:
        return self.preset == "ensemble"

    def settings(self) -> Settings:
        settings: Settings = {"samples": 1 if self.single else 100_000}
        if not self.preset:
            settings |= {"grid": {"shape": self.shape}, "time": {"steps": self.steps, "frames": self.frames}}
            settings["solver.scheme"] = "leapfrog"
        if len(self.shape) == 3:
            settings["families"] = [{"type": "point", "count": {"integers": [1, 4]}, "width": 0.1}]
        return settings | self.changes

    def shrunk(self) -> "Case":
        frames = min(self.frames, 5)
        if not self.preset:
            size = 64 if len(self.shape) == 2 else 32
            return replace(self, shape=(size,) * len(self.shape), steps=100, frames=frames)
        shorter = {"time.end": None, "time.steps": 200, "time.frames": frames}
        return replace(self, steps=200 * bool(self.steps), frames=frames, changes=self.changes | shorter)

    def contest(self) -> Contest:
        size = f"{self.shape[0]}{'²³'[len(self.shape) - 2]}" + f", {self.steps:,} steps" * bool(self.steps)
        title = ", ".join(filter(None, [size, self.remark, "one sample" * self.single]))
        # Neither an absorbing layer nor the further steps of `chebyshev` count.
        updates = 0 if self.is_exact else math.prod(self.shape) * self.steps * self.shots
        return Contest(self.name, title, self.enter, self.threads, updates)

    def enter(self, race: Race) -> None:
        ours = race.wavegen(self.base, self.settings())
        if self.is_exact and self.peers:
            ours.error = self.exact_error(race.trial)
        if self.beside:
            what, changes = self.beside
            race.wavegen(
                self.base, self.settings() | changes, "beside", threads=1
            ).program = f"wavegen, {what}"
        if race.trial.release and self.name.startswith("presets:"):
            try:
                self.enter_release(race, race.trial.release)
            except Unmeasured as reason:
                race.trial.give_up(f"wavegen 1.1 in {self.name}", reason)
        if self.peers:
            work, is_batched = self.reference(race.trial), race.trial.device == "cuda" and not self.single
            for peer in self.peers:
                race.peer(peer, work, SAME, [16, 256] if is_batched else [1])

    def reference(self, trial: Trial) -> Work:
        """The sample that the peers must reproduce."""
        stepped = {"solver.scheme": "leapfrog"} if self.is_exact else {}
        with trial.shard(self.base, self.settings() | stepped, 1) as shard:
            work = Work.read(shard)
        if work.steps != self.steps:
            raise Unmeasured(f"the preset takes {work.steps} steps; correct its case in bench/solvers.py")
        return work

    def exact_error(self, trial: Trial) -> float:
        """Of the first samples of a uniform periodic square, at speed 1 and from rest."""
        with trial.shard(self.base, self.settings(), 8) as shard:
            pressure, end = shard["t0_fields/pressure"][...], shard["dimensions/time"][-1]
            crossings = end / (shard.attrs["spacing"] * pressure.shape[-1])
        error = truth.mean_error(pressure[:, -1], truth.in_uniform_medium(pressure[:, 0], crossings))
        if not error <= EXACT:
            raise Unmeasured(f"its labels are {error:.2g} from the exact ones")
        return error

    def enter_release(self, race: Race, gen: Path) -> None:
        """Release 1.1 on its own preset of that name, whose solver settings it tuned for an error of 0.1%."""
        version = output_of([gen, "--version"]).splitlines()[0]
        if " 1.1." not in version:
            raise Unmeasured(f"{gen} is {version}")
        old = replace(race.trial, gen=gen, presets=Path(race.enter_context(tempfile.TemporaryDirectory())))
        (old.presets / f"{self.preset}.json").write_text(output_of([gen, "init", self.preset]))
        settings = {key: value for key, value in self.settings().items() if key != "solver.tolerance"}
        race.wavegen(self.preset, settings, "release", old).program = "wavegen 1.1"


def same_scheme(peer: str, cubes: dict[int, int]) -> list[Case]:
    """`cubes` gives the steps for each size."""
    cases = [
        Case(f"sides:{side}:{order}", f"order {order}, {words}", (256, 256), 500, changes)
        for side, words in (("wall", "walls"), ("open", "open"))
        for order in (2, 8)
        for changes in [{"medium": LAYERED, "boundary": side, "solver.order": order}]
    ]
    verlet = {"solver": {"scheme": "verlet", "order": 4}}
    cases.append(
        Case("survey", "`seismic-curved`, order 4", (70, 70), 1000, verlet, preset="seismic-curved", shots=5)
    )
    cases += [
        Case(f"cube:{n}:{order}", f"order {order}", (n,) * 3, steps, {"solver.order": order}, single=True)
        for n, steps in cubes.items()
        for order in (2, 8)
    ]
    return [replace(case, peers=(peer,)) for case in cases]


def cases_for(device: str) -> list[Case]:
    square, tolerance = (501, 501), {"solver.tolerance": 0.001}
    exact = Case("ensemble", "`ensemble`, exact", square, 350, preset="ensemble")
    presets = [
        Case(f"presets:{name}", f"`{name}`", (128, 128), 0, tolerance, preset=name)
        for name in ("wave-gauss", "wave-layer")
    ]
    if device == "cuda":
        main = Case("main", "", square, 350, peers=("deepwave_scalar", "jax_stencil", "torch_compile"))
        return [main, exact, *same_scheme("deepwave_scalar", {256: 200, 512: 300}), *presets]
    cases = [
        replace(exact, peers=("baseline",)),
        *same_scheme("devito_scalar", {128: 100, 256: 40}),
        *presets,
    ]
    for kind in ("maze", "discontinuous"):
        cases.append(Case(f"well:{kind}", f"`well-{kind}`", (256, 256), 0, preset=f"well-{kind}"))
    for order in (2, 8):  # both schemes reach the same times by the same step
        changes = {
            "medium": LAYERED,
            "time.courant": 0.5,
            "solver.scheme": "chebyshev",
            "solver.order": order,
        }
        case = Case(f"frames:{order}", f"`chebyshev`, order {order}, 100 frames", (256, 256), 495, changes)
        cases.append(replace(case, frames=100, beside=("`verlet`", {"solver.scheme": "verlet"})))
    # At a tolerance of 1%, and of 0.1%, which needs more terms.
    for preset, size, frequency in (("seismic-curved", 70, 15), ("wave-gauss", 128, 8)):
        loss = {"medium.quality": 40, "medium.reference_frequency": frequency}
        case = Case(f"loss:{preset}", f"`{preset}`, Q of 40", (size, size), 0, loss, preset=preset)
        cases.append(replace(case, beside=("without attenuation", dict.fromkeys(loss))))
    many = Case("threads:many", "two threads", square, 350, beside=("one thread", {}), threads=2)
    return [*cases, many, replace(many, name="threads:one", shape=(4001, 4001), steps=200, single=True)]


def contests(trial: Trial) -> list[Contest]:
    return [(case.shrunk() if trial.quick else case).contest() for case in cases_for(trial.device)]
