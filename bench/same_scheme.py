"""wavegen beside peers that take the same steps, and beside itself with one setting changed."""

from collections.abc import Sequence

from . import truth
from .peers.work import Work
from .processes import Unmeasured
from .race import Race
from .trial import Settings

EXACT = 1e-5
# For a peer's distance from wavegen. Rounding reaches 6e-4 after 5,000 steps; a wrong scheme gives 2e-2.
SAME = 1e-3


def enter_peers(preset: str, settings: Settings, peers: Sequence[str], race: Race) -> None:
    """Each must reproduce wavegen's first sample."""
    if peers and race.trial.peers:
        with race.trial.shard(preset, settings, 1) as shard:
            work = Work.read(shard)
        is_batched = race.trial.device == "cuda" and settings["samples"] > 1
        for peer in peers:
            race.peer(peer, work, SAME, [16, 256] if is_batched else [1])


def against_peers(preset: str, settings: Settings, peers: Sequence[str], race: Race) -> None:
    race.wavegen(preset, settings)
    enter_peers(preset, settings, peers, race)


def against_itself(preset: str, settings: Settings, other: Settings, difference: str, race: Race) -> None:
    """The other run has one thread."""
    race.wavegen(preset, settings)
    race.wavegen(preset, other, "beside", threads=1).program = f"wavegen, {difference}"


def exact(settings: Settings, race: Race) -> None:
    """A uniform periodic square, at speed 1 and from rest. The original loops keep their error."""
    ours = race.wavegen("ensemble", settings)
    if race.trial.device == "cpu":
        with race.trial.shard("ensemble", settings, 8) as shard:
            pressure, end = shard["t0_fields/pressure"][...], shard["dimensions/time"][-1]
            crossings = end / (shard.attrs["spacing"] * pressure.shape[-1])
        ours.error = truth.mean_error(pressure[:, -1], truth.in_uniform_medium(pressure[:, 0], crossings))
        if not ours.error <= EXACT:
            raise Unmeasured(f"its labels are {ours.error:.2g} from the exact ones")
        enter_peers("ensemble", settings | {"solver.scheme": "leapfrog"}, ["baseline:loops"], race)
