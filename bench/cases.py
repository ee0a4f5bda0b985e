"""What is solved. Each case is a preset with some keys changed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

# Module of bench.peers, and its name in the tables.
PEERS = {
    "baseline": "baseline loops",
    "devito_staggered": "Devito staggered",
    "devito_scalar": "Devito scalar",
    "deepwave_acoustic": "Deepwave `acoustic`",
    "deepwave_scalar": "Deepwave `scalar`",
    "jax_stencil": "JAX stencil",
    "torch_compile": "`torch.compile`",
    "jax_fft": "JAX FFT",
}
CPU_ONLY = ("baseline", "devito_staggered", "devito_scalar")
STENCILS = tuple(peer for peer in PEERS if peer != "jax_fft")
# These take any order, side and survey. The scalar forms cannot vary density.
LIBRARIES = tuple(peer for peer in PEERS if peer.startswith(("devito", "deepwave")))

SPEED = {"speed": {"type": "layers", "range": [1, 2]}}
MEDIUM = {"boundary": "wall", "medium": SPEED | {"density": {"type": "inclusions", "range": [1, 3]}}}
SPECTRAL = {"solver.engine": "spectral"}
HEAT = {"equation": {"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}}
ADVECTION = {"equation": {"type": "advection", "velocity": [1, 0.5, 0.25]}}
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
    steps: int
    threads: int | None = 1  # on a CPU; None for all
    single: bool = False  # one sample, not many
    peers: tuple[str, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    beside: Beside | None = None
    fields: int = 0  # those that a step reads and writes, where the hardware's limits are known
    frames: int = 2
    shots: int = 1
    preset: str = "ensemble"  # any other keeps its own grid, time and sources, which the case only describes
    check_changes: dict[str, Any] = field(default_factory=dict)
    # For a peer's error. Two-field solvers reach 6e-4 after 5,000 steps; a wrong scheme gives 2e-2 or more.
    tolerance: float = 3e-3

    @property
    def group(self) -> str:
        return self.name.partition(":")[0]

    @property
    def updates(self) -> int:
        """Of stored cells: neither an absorbing layer nor the further terms of `chebyshev` count."""
        return math.prod(self.shape) * self.steps * self.shots

    @property
    def is_spectral(self) -> bool:
        return self.changes.get("solver.engine") == "spectral"

    @property
    def title(self) -> str:
        size = f"{self.shape[0]}{'²³'[len(self.shape) - 2]} \N{MULTIPLICATION SIGN} {self.steps:,}"
        return ", ".join(filter(None, [size, self.remark, "one sample" * self.single]))

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"samples": 1 if self.single else 100_000}
        if self.preset == "ensemble":
            settings |= {"grid": {"shape": self.shape}, "time": {"steps": self.steps, "frames": self.frames}}
        if len(self.shape) == 3:
            settings["families"] = [{"type": "point", "count": {"integers": [1, 4]}, "width": 0.1}]
        return settings | self.changes

    def check_settings(self) -> dict[str, Any]:
        """The sample on which results are compared; see peers/work.py."""
        settings = self.settings() | {"solver.scheme": "leapfrog"} | self.check_changes
        if self.preset == "ensemble":
            centre = [(n - 1) / 2 / self.shape[0] for n in self.shape]
            position = [0.25, 0.3] if "boundary" in self.changes else centre  # so that waves reach the sides
            settings["families"] = [
                {"type": "point", "position": position, "width": max(0.02, 4 / self.shape[0])}
            ]
        return settings

    def shrunk(self) -> "Case":
        if self.preset == "ensemble":
            size = 128 if len(self.shape) == 2 else 32
            return replace(self, shape=(size,) * len(self.shape), steps=20, frames=min(self.frames, 5))
        steps, frames = 20 if self.frames > 2 else 200, min(self.frames, 5)
        shorter = {"time.end": None, "time.steps": steps, "time.frames": frames}
        return replace(self, steps=steps, frames=frames, changes=self.changes | shorter)


def without(peers: tuple[str, ...], *words: str) -> tuple[str, ...]:
    return tuple(peer for peer in peers if not any(word in peer for word in words))


def dataset_cases() -> list[Case]:
    """What published datasets need: a medium, open sides and high orders."""
    cases = [
        Case(
            f"sides:{side}:{order}",
            f"varying speed, order {order}, {'walls' if side == 'wall' else side}",
            (256, 256),
            500,
            peers=LIBRARIES,
            changes={"medium": SPEED, "boundary": side, "solver.order": order},
            tolerance=1e-3,  # what wavegen's own layer is held to
        )
        for side, order in (("open", 2), ("wall", 8), ("open", 8))
    ]
    seismic = Case("presets:seismic", "`seismic-curved`", (70, 70), 1000, preset="seismic-curved", shots=5)
    # The peers cannot refine, so all solve on the stored grid.
    maze = Case("presets:maze", "`well-maze`, unrefined", (256, 256), 1005, preset="well-maze", frames=202)
    return [
        *cases,
        # At order 4 the scalar forms have another stencil, which at this resolution moves the traces.
        replace(seismic, peers=LIBRARIES, tolerance=1e-2, check_changes={"medium.sampling": "point"}),
        # The peers' layers may send back more than wavegen's: no thin CPML absorbs the waves that graze it in
        # the maze's opening.
        replace(maze, peers=without(LIBRARIES, "scalar"), changes={"solver.refine": 1}, tolerance=5e-3),
    ]


def cube_cases(gpu: bool) -> list[Case]:
    cases = []
    for size, steps in ((256, 200),) if gpu else ((128, 100), (256, 40)):
        for order in (2, 8):
            peers = without(STENCILS, "baseline") if order == 2 else LIBRARIES
            if not gpu:  # the other forms sweep four fields, and only lengthen the run
                peers = without(LIBRARIES, "acoustic", "staggered")
            case = Case(
                f"cube:{size}:{order}", f"order {order}", (size,) * 3, steps, single=True, peers=peers
            )
            cases.append(replace(case, changes={"solver.order": order}, fields=4 if gpu or order == 2 else 0))
    if gpu:
        cases.append(
            Case("cube:512", "", (512,) * 3, 300, None, True, without(STENCILS, "baseline"), fields=4)
        )
    return cases


def chebyshev_cases() -> list[Case]:
    """Both schemes reach the same time by the same step."""
    return [
        Case(
            f"chebyshev:{order}:{frames}",
            f"varying speed, `chebyshev`, order {order}, {frames} frames",
            (256, 256),
            495,
            changes={"medium": SPEED, "time.courant": 0.5, "solver": {"scheme": "chebyshev", "order": order}},
            beside=Beside("`verlet`", {"solver.scheme": "verlet"}),
            frames=frames,
        )
        for order in (2, 8)
        for frames in (2, 100)
    ]


def awkward_case(gpu: bool) -> Case:
    """501 has the prime factor 167. A GPU ignores solver.fft."""
    case = Case("spectral:501", "", (501, 501), 5000, peers=("jax_fft",), changes=SPECTRAL)
    if gpu:
        return case
    library = Beside("`library`", {"solver.fft": "library"})
    return replace(case, remark="`bluestein`", changes=SPECTRAL | {"solver.fft": "bluestein"}, beside=library)


def cases_for(device: str) -> list[Case]:
    gpu = device == "cuda"
    square, large, cube = (501, 501), (4001, 4001), (256 if gpu else 128,) * 3
    stencil = Beside("the stencil engine", {"solver.engine": "stencil"})
    cases = [
        Case("main", "", square, 350, peers=STENCILS, fields=3),
        *dataset_cases(),
        Case("long", "", square, 5000, None, True, STENCILS, fields=3),
        Case(
            "medium",
            "medium and walls",
            (256, 256),
            350,
            1,
            False,
            without(STENCILS, "scalar"),
            MEDIUM,
            fields=3,
        ),
        Case("large", "", large, 1000 if gpu else 100, None, True, STENCILS, fields=3),
        *cube_cases(gpu),
        Case("spectral:512", "", (512, 512), 5000, peers=("jax_fft",), changes=SPECTRAL, beside=stencil),
        awkward_case(gpu),
        Case("heat", "heat", (512, 512), 8192 if gpu else 2000, changes=HEAT),
        Case("generic:advection", "advection", cube, 100, changes=ADVECTION),
        Case("generic:order", "order 8", square, 350, changes={"solver.order": 8}),
        Case("generic:float64", "float64", square, 350, changes={"solver.precision": "float64"}),
        Case("generic:open", "open edges", square, 350, changes={"boundary": "open"}),
    ]
    if gpu:
        periodic = Beside("periodic", {"boundary": "periodic"})
        cases.append(Case("sides:501", "walls", square, 350, changes={"boundary": "wall"}, beside=periodic))
        return [replace(c, threads=None, peers=without(c.peers, *CPU_ONLY)) for c in cases]
    one = Beside("one thread", threads=1)
    cases += [
        Case("threads:many", "", square, 350, 2, beside=one),
        Case("threads:one", "", large, 200, 2, True, beside=one),
    ]
    return cases + chebyshev_cases()
