"""What is solved by wavegen and beside it. Each case is a preset with some keys changed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

# Module of bench.peers, and its name in the tables.
PEERS = {
    "baseline": "the original loops",
    "devito_scalar": "Devito",
    "deepwave_scalar": "Deepwave",
    "jax_stencil": "JAX",
    "torch_compile": "`torch.compile`",
}
# These take any order, side and survey, at a constant density.
DEVITO, DEEPWAVE = ("devito_scalar",), ("deepwave_scalar",)
# These take order 2 and closed sides, at any density.
SCRIPTS = ("jax_stencil", "torch_compile")

SPEED = {"speed": {"type": "layers", "range": [1, 2]}}
MEDIUM = {"boundary": "wall", "medium": SPEED | {"density": {"type": "inclusions", "range": [1, 3]}}}
HEAT = {"equation": {"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}, "solver.scheme": "euler"}
# What a quick run writes and streams.
SMALL = {"grid": {"shape": [32, 32]}, "time": {"steps": 20}, "families": [{"type": "point", "width": 0.12}]}


@dataclass(frozen=True)
class Beside:
    """Another way to run wavegen, which is timed in turn with a case's own."""

    what: str
    changes: dict[str, Any] = field(default_factory=dict)
    threads: int | None = None  # None for the case's


@dataclass(frozen=True)
class Case:
    name: str  # what comes before a colon is the name that --cases takes
    remark: str
    shape: tuple[int, ...]
    steps: int  # 0 where the plan chooses them
    threads: int | None = 1  # on a CPU; None for all
    single: bool = False  # one sample, not many
    peers: tuple[str, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    beside: Beside | None = None
    fields: int = 0  # the arrays that a step reads, where the hardware's limits are known
    frames: int = 2
    shots: int = 1
    preset: str = ""  # keeps its own grid, time and sources, which the case only describes
    # For a peer's distance from wavegen. Rounding reaches 6e-4 after 5,000 steps; a wrong scheme gives 2e-2.
    tolerance: float = 1e-3

    @property
    def group(self) -> str:
        return self.name.partition(":")[0]

    @property
    def base(self) -> str:
        return self.preset or "ensemble"

    @property
    def updates(self) -> int:
        """Of stored cells: neither an absorbing layer nor the further steps of `chebyshev` count."""
        return math.prod(self.shape) * self.steps * self.shots

    @property
    def is_spectral(self) -> bool:
        return self.preset == "ensemble"

    @property
    def title(self) -> str:
        size = f"{self.shape[0]}{'²³'[len(self.shape) - 2]}"
        size += f" \N{MULTIPLICATION SIGN} {self.steps:,}" * bool(self.steps)
        return ", ".join(filter(None, [size, self.remark, "one sample" * self.single]))

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"samples": 1 if self.single else 100_000}
        if not self.preset:
            settings |= {"grid": {"shape": self.shape}, "time": {"steps": self.steps, "frames": self.frames}}
            settings["solver.scheme"] = "leapfrog"
        if len(self.shape) == 3:
            settings["families"] = [{"type": "point", "count": {"integers": [1, 4]}, "width": 0.1}]
        return settings | self.changes

    def check_settings(self) -> dict[str, Any]:
        """The sample on which results are compared; see peers/work.py."""
        return self.settings() | ({"solver.scheme": "leapfrog"} if self.is_spectral else {})

    def shrunk(self) -> "Case":
        frames = min(self.frames, 5)
        if not self.preset:
            size = 64 if len(self.shape) == 2 else 32
            return replace(self, shape=(size,) * len(self.shape), steps=100, frames=frames)
        shorter = {"time.end": None, "time.steps": 200, "time.frames": frames}
        return replace(self, steps=200 * bool(self.steps), frames=frames, changes=self.changes | shorter)


def same_scheme_cases(peers: tuple[str, ...], cubes: dict[int, int]) -> list[Case]:
    """`cubes` gives the steps for each size."""
    squares = [
        Case(
            f"sides:{side}:{order}",
            f"order {order}, {'walls' if side == 'wall' else side}",
            (256, 256),
            500,
            changes={"medium": SPEED, "boundary": side, "solver.order": order},
        )
        for side in ("wall", "open")
        for order in (2, 8)
    ]
    verlet = {"solver": {"scheme": "verlet", "order": 4}}
    survey = Case("survey", "`seismic-curved`, order 4", (70, 70), 1000, shots=5, preset="seismic-curved")
    volumes = [
        Case(f"cube:{n}:{order}", f"order {order}", (n,) * 3, steps, 1, True, (), {"solver.order": order})
        for n, steps in cubes.items()
        for order in (2, 8)
    ]
    return [replace(case, peers=peers) for case in (*squares, replace(survey, changes=verlet), *volumes)]


def frames_cases() -> list[Case]:
    """Both schemes reach the same times by the same step."""
    return [
        Case(
            f"frames:{order}",
            f"`chebyshev`, order {order}, 100 frames",
            (256, 256),
            495,
            changes={
                "medium": SPEED,
                "time.courant": 0.5,
                "solver.scheme": "chebyshev",
                "solver.order": order,
            },
            beside=Beside("`verlet`", {"solver.scheme": "verlet"}),
            frames=100,
        )
        for order in (2, 8)
    ]


def loss_cases() -> list[Case]:
    """At a tolerance of 1% and of 0.1%, which needs more terms."""
    plain = Beside("without attenuation", {"medium.quality": None, "medium.reference_frequency": None})
    return [
        Case(
            f"loss:{preset}",
            f"`{preset}`, Q of 40",
            (size, size),
            0,
            changes={"medium.quality": 40, "medium.reference_frequency": frequency},
            beside=plain,
            preset=preset,
        )
        for preset, size, frequency in (("seismic-curved", 70, 15), ("wave-gauss", 128, 8))
    ]


def cases_for(device: str) -> list[Case]:
    square, large = (501, 501), (4001, 4001)
    exact = Case("ensemble", "`ensemble`, exact", square, 350, preset="ensemble")
    presets = [
        Case(f"presets:{name}", f"`{name}`", (128, 128), 0, changes={"solver.tolerance": 0.001}, preset=name)
        for name in ("wave-gauss", "wave-layer")
    ]
    if device == "cpu":
        one = Beside("one thread", threads=1)
        return [
            replace(exact, peers=("baseline",)),
            *same_scheme_cases(DEVITO, {128: 100, 256: 40}),
            *presets,
            *(
                Case(f"well:{kind}", f"`well-{kind}`", (256, 256), 0, preset=f"well-{kind}")
                for kind in ("maze", "discontinuous")
            ),
            *frames_cases(),
            *loss_cases(),
            Case("threads:many", "", square, 350, 2, beside=one),
            Case("threads:one", "", large, 200, 2, True, beside=one),
        ]
    cases = [
        Case("main", "", square, 350, peers=DEEPWAVE + SCRIPTS, fields=3),
        exact,
        *same_scheme_cases(DEEPWAVE, {256: 200, 512: 300}),
        *presets,
        Case("long", "", square, 5000, single=True, peers=DEEPWAVE + SCRIPTS, fields=3, tolerance=3e-3),
        Case("medium", "medium and walls", (256, 256), 350, peers=SCRIPTS, changes=MEDIUM, fields=3),
        Case("large", "", large, 1000, single=True, peers=DEEPWAVE + SCRIPTS, fields=3),
        Case("heat", "heat", (512, 512), 8192, changes=HEAT),
    ]
    return [replace(case, threads=None) for case in cases]
