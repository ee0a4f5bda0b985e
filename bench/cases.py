"""What is solved. Each case is configs/ensemble.json with some keys changed."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

# Module of bench.peers, and its name in the tables.
PEERS = {
    "baseline": "baseline loops",
    "devito_staggered": "Devito",
    "deepwave_acoustic": "Deepwave `acoustic`",
    "deepwave_scalar": "Deepwave `scalar`",
    "jax_stencil": "JAX stencil",
    "torch_compile": "`torch.compile`",
    "jax_fft": "JAX FFT",
}
CPU_ONLY = ("baseline", "devito_staggered")
STENCILS = tuple(peer for peer in PEERS if peer != "jax_fft")

MEDIUM = {
    "boundary": "wall",
    "medium": {
        "speed": {"type": "layers", "range": [1, 2]},
        "density": {"type": "inclusions", "range": [1, 3]},
    },
}
SPECTRAL = {"solver.engine": "spectral"}
HEAT = {"equation": {"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}}
ADVECTION = {"equation": {"type": "advection", "velocity": [1, 0.5, 0.25]}}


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
    kernel: str | None = None  # None for each that accepts the problem
    fields: int = 0  # those that a step reads and writes, where the hardware's limits are known

    @property
    def group(self) -> str:
        return self.name.partition(":")[0]

    @property
    def updates(self) -> int:
        return math.prod(self.shape) * self.steps

    @property
    def is_spectral(self) -> bool:
        return self.changes.get("solver.engine") == "spectral"

    @property
    def title(self) -> str:
        size = f"{self.shape[0]}{'²³'[len(self.shape) - 2]} \N{MULTIPLICATION SIGN} {self.steps:,}"
        return ", ".join(filter(None, [size, self.remark, "one sample" * self.single]))

    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {
            "samples": 1 if self.single else 100_000,
            "grid": {"shape": self.shape},
            "time": {"steps": self.steps},
        }
        if len(self.shape) == 3:
            settings["families"] = [{"type": "point", "count": {"integers": [1, 4]}, "width": 0.1}]
        return settings | self.changes

    def check_settings(self) -> dict[str, Any]:
        """The sample on which results are compared; see peers/work.py."""
        position = [(n - 1) / 2 / self.shape[0] for n in self.shape]
        source = {"type": "point", "position": position, "width": max(0.02, 4 / self.shape[0])}
        return self.settings() | {"samples": 1, "families": [source], "solver.scheme": "leapfrog"}

    def shrunk(self) -> "Case":
        size = 128 if len(self.shape) == 2 else 32
        return replace(self, shape=(size,) * len(self.shape), steps=20)


def cases_for(device: str) -> list[Case]:
    gpu = device == "cuda"
    square, large, cube = (501, 501), (4001, 4001), (256 if gpu else 128,) * 3
    large_steps = 1000 if gpu else 100
    in_3d = tuple(peer for peer in STENCILS if peer != "baseline")
    with_density = tuple(peer for peer in STENCILS if peer != "deepwave_scalar")
    cases = [
        Case("main", "", square, 350, peers=STENCILS, fields=3),
        Case("long", "", square, 5000, None, True, STENCILS, fields=3),
        Case("medium", "medium and walls", (256, 256), 350, peers=with_density, changes=MEDIUM, fields=3),
        Case("large", "", large, large_steps, None, True, STENCILS, fields=3),
        Case("cube", "", cube, 200 if gpu else 100, None, True, in_3d, fields=4),
        Case("cube:512", "", (512,) * 3, 300 if gpu else 20, None, True, in_3d if gpu else (), fields=4),
    ]
    for size in (512, 501):
        stencil = Case(f"spectral:{size}:stencil", "", (size, size), 5000)
        cases += [stencil, replace(stencil, name=f"spectral:{size}", peers=("jax_fft",), changes=SPECTRAL)]
    cases += [
        Case("heat", "heat", (512, 512), 8192 if gpu else 2000, changes=HEAT),
        Case("generic:advection", "advection", cube, 100, changes=ADVECTION),
        Case("generic:order", "order 8", square, 350, changes={"solver.order": 8}),
        Case("generic:float64", "float64", square, 350, changes={"solver.precision": "float64"}),
        Case("generic:open", "open edges", square, 350, changes={"boundary": "open"}),
    ]
    if gpu:
        return [replace(c, threads=None, peers=tuple(p for p in c.peers if p not in CPU_ONLY)) for c in cases]
    cases += [Case(f"threads:many:{n}", "", square, 350, n, kernel="blocked") for n in (1, 2)]
    return cases + [Case(f"threads:one:{n}", "", large, 300, n, True, kernel="blocked") for n in (1, 2)]
