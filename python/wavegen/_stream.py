"""Batches from libwavegen, with no files."""

import math
import multiprocessing
import os
import sys
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from wavegen import _frameworks, _native
from wavegen._config import Config, config_options
from wavegen._errors import ConfigError
from wavegen._frameworks import group_ranks, launcher_ranks, loader_worker
from wavegen._items import SolvedItems
from wavegen._library import Batch, Handle, Info
from wavegen._loop import Loop
from wavegen._options import Names, device_name, read_options, whole
from wavegen._position import UNSET, Position
from wavegen._scaling import Normalize
from wavegen._transforming import Epoch, Transform


class Stream(SolvedItems):
    """Batches of a Dataset's items, solved in the background as they are needed.

    A batch is a dict: `x` and `y` are [item, channel, x, y(, z)], as NumPy arrays on the CPU and as
    DeviceArrays on a GPU, and both go to `from_dlpack` without a copy; `sample`, `family` and `frame` are
    NumPy arrays of indices. Sample i equals sample i of the files. Each loop over a finite Stream starts
    afresh, and each over an endless one goes on after the last.

    Args:
        config: A config file's path, or its content as a dict.
        batch_size: In items. The last batch may be shorter.
        split: "train", "valid" or "test".
        device: "cpu", "cuda", "cuda:1", "auto", or "cuda:0,1" for batches from several GPUs.
        start: The first sample.
        stop: The sample to stop before; by default the split's size, which it may exceed.
        endless: Never stop, and never repeat a sample.
        indices: The samples to take, in this order; `start`, `stop` and `rank` then count places in it.
        rank, world_size: Take samples start + rank, start + rank + world_size, and so on. By default those of
            the process group when a loop starts, or else torchrun's.
        drop_last: Leave out what does not fill a batch on every rank.
        normalize: A dataset's folder, or statistics like {"mean": {"pressure": 0}, "std": ...}.
        frames, stride, window, channels, target_channels, inverse: As for a Dataset.
        transform: As for a Dataset. It works on NumPy arrays, and so needs the CPU.
        shuffle: Mix the items of a group of samples, so that a batch of windows comes from many.
        parameters: Add `parameters` to each batch: a list of all that was drawn.
        overrides: Changes to the config, as in {"grid.shape": [64, 64]}.
        prefetch: Batches to solve ahead; by default enough to keep the device busy.
        threads: By default all that the process may use.
        streams: CUDA streams for each GPU.
        memory: The most bytes to hold on each device, such as 2e9; by default 1.2e9 on a GPU, or what the
            solver and three batches need.

    Raises:
        ConfigError: The config or an argument is wrong, or no affordable plan meets `solver.tolerance`.
    """

    _is_for_torch = False
    _is_counted_by_loader = False  # a StreamLoader begins its own loops, and counts the batches it hands out

    def __init__(
        self,
        config: Config,
        batch_size: int = 1,
        *,
        split: str = "train",
        device: object = "cpu",
        start: int = 0,
        stop: int | None = None,
        endless: bool = False,
        indices: Iterable[int] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        normalize: Normalize = False,
        frames: tuple[int, int] | None = None,
        stride: int | None = None,
        window: tuple[int, int] | None = None,
        channels: Names | None = None,
        target_channels: Names | None = None,
        inverse: bool = False,
        transform: Transform | Sequence[Transform] | None = None,
        shuffle: bool = False,
        parameters: bool = False,
        overrides: Mapping[str, Any] | None = None,
        prefetch: int | None = None,
        threads: int | None = None,
        streams: int | None = None,
        memory: float | None = None,
    ) -> None:
        if endless and stop is not None:
            raise ConfigError("an endless stream has no stop; give one or the other")
        self._is_endless, self._parameters, self._process = bool(endless), bool(parameters), os.getpid()
        self._device = device if self._is_for_torch else device_name(device)
        self._given_ranks: tuple[int, int] | None = None
        self._parent_ranks: tuple[int, int] | None = None
        if rank is not None or world_size is not None:
            self._given_ranks = whole("rank", rank, 0), whole("world_size", world_size) or 1
        self._picks_samples = bool(start) or stop is not None or indices is not None
        self._options = options = read_options(locals())
        options |= {"split": split, "batch_size": options["batch_size"] or 1}
        options["stop"] = _native.ENDLESS if endless else options["stop"]
        options["index_count"] = 0 if indices is None else len(options["indices"])
        self._position, self._loops = Position(), weakref.WeakSet[Loop]()
        self._source = config_options(config, overrides)
        self._original: Handle | None = None
        self._counts: dict[tuple[int, int], tuple[int, int]] = {}
        info = self._open_original().info
        self._take_info(info)
        super().__init__(info, self._describe, self._options, normalize)
        self._period: int = info["period"]
        self._epoch = Epoch() if shuffle else None
        self._take_transform(transform, info, split)
        if str(device).lower().startswith("cuda"):
            self._refuse_transform()

        # For PyTorch no device is touched yet, since a rank may choose its GPU later.
        device_info = self._describe(self._share(*self._ranks()) | {"describe_only": self._is_for_torch})
        self.devices: tuple[str, ...] = tuple(device_info["devices"])
        self.memory: int = device_info["memory"]
        self.description: str = device_info["description"]
        self._warnings: list[str] = []
        self._warn(info["warnings"] + device_info["warnings"])

    def _refuse_transform(self) -> None:
        if self._transformer:
            raise ConfigError(
                "transform works on NumPy arrays, and these batches lie on a GPU; set device='cpu', or leave "
                "it out and change the tensors in your training loop"
            )

    def _warn(self, messages: list[str]) -> None:
        for message in messages:
            if message not in self._warnings:
                self._warnings.append(message)
                warnings.warn(message, stacklevel=3)

    def _open_original(self) -> Handle:
        """A stream that solves nothing. It keeps the config, input files and plan for all loops and forks."""
        if self._original is None:
            # A GPU solves the plan's costly pilots, unless a rank of PyTorch has yet to choose its own.
            device = device_name(self._device)
            device = "cpu" if self._is_for_torch and ":" not in device else device
            changes = {"describe_only": True, "device": device}
            self._original = Handle(self, "stream", self._options | self._source | changes)
        return self._original

    def _open_like(self, owner: object, changes: Mapping[str, Any]) -> Handle:
        return Handle(owner, "stream", {**self._options, "like": self._open_original().pointer, **changes})

    def _describe(self, changes: Mapping[str, Any]) -> Info:
        with closing(self._open_like(self, {"describe_only": True, **changes})) as stream:
            return stream.info

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is not in its parent's process group, so the parent's ranks go with it."""
        return vars(self) | {"_original": None, "_loops": None, "_parent_ranks": self._ranks()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loops=weakref.WeakSet())

    def _ranks(self) -> tuple[int, int]:
        if not _frameworks.is_read_by_accelerate():
            inherited = self._parent_ranks if loader_worker() else None
            return self._given_ranks or group_ranks() or inherited or launcher_ranks()
        if self._given_ranks not in (None, (0, 1)):
            raise ConfigError("Accelerate divides the samples among the ranks; leave out rank and world_size")
        return 0, 1

    def _share(self, rank: int, world_size: int) -> dict[str, Any]:
        """The options of a rank's loop. The ranks on one machine divide its cores."""
        neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if world_size > 1 else 1
        threads = max(1, len(os.sched_getaffinity(0)) // neighbours) if neighbours > 1 else 0
        device, threads = device_name(self._device), self._options["threads"] or threads
        return {"rank": rank, "world_size": world_size, "device": device, "threads": threads}

    def _count(self, rank: int, world_size: int) -> tuple[int, int]:
        """The samples and batches of a rank of a finite stream."""
        if (rank, world_size) not in self._counts:
            info = self._describe({"rank": rank, "world_size": world_size})
            self._counts[rank, world_size] = info["samples"], info["batches"]
        return self._counts[rank, world_size]

    def _steps(self, rank: int, world_size: int) -> tuple[int, dict[int, int] | None]:
        """A finite stream's steps on this rank, and into how many of them some of its batches are divided.

        Rank 0 may have one sample more than this one, and so more batches. Dividing this rank's last batches
        makes up for that. The second result is None if it cannot.
        """
        (samples, own), (_, most) = self._count(rank, world_size), self._count(0, world_size)
        size, items = self._options["batch_size"], samples * self.items_per_sample
        missing, pieces = most - own, {}
        can_slice = self._is_for_torch or self.devices == ("cpu",)
        if missing and (items < most or not can_slice):
            return own, None
        each, number = math.ceil(missing / max(1, items // size)), own
        while missing:
            number -= 1
            pieces[number] = min(1 + each, 1 + missing, size, items - number * size)
            missing -= pieces[number] - 1
        return most, pieces

    def _is_idle_worker(self) -> bool:
        """Whether this process is a DataLoader's worker that should give no batches.

        Solving runs in threads, so the first worker makes them all, as one process would. The exception is a
        Stream that a worker made for itself, with a rank of its own.
        """
        worker, ranks = loader_worker(), group_ranks() or launcher_ranks()
        is_own = self._process == os.getpid() and not self._is_for_torch
        if is_own and self._given_ranks and (self._given_ranks != ranks or ranks[1] == 1):
            return False
        if not self._given_ranks and multiprocessing.current_process().name.startswith("grain-"):
            raise ConfigError(
                "each of Grain's workers would give all samples; give the Stream rank and world_size"
            )
        has_peers = self._ranks()[1] > 1 or (worker is not None and worker.num_workers > 1)
        if is_own and not self._given_ranks and self._picks_samples and has_peers:
            raise ConfigError(
                "several processes run this Stream, and its start, stop or indices may or may not be one "
                "process's share; give rank and world_size to divide them, or rank=0 to take them all"
            )
        return worker is not None and worker.id > 0

    def _begin(self, checkpointed: object) -> int:
        """A new loop's first step. `checkpointed` is what Lightning has: this stream or its loader."""
        is_first_loop = not self._position.steps.world_size
        if is_first_loop and (state := _frameworks.state_kept_by_lightning(checkpointed)):
            self.load_state_dict(state)
        steps, world_size = self._position.steps, self._ranks()[1]
        if steps.resume > 0:
            self._check_state({"world_size": steps.world_size}, {"world_size": world_size})
        resumes = steps.resume != UNSET and not _frameworks.lightning_resumes_between_epochs()
        first = steps.next() if self._is_endless or resumes else 0
        first = first if self._is_endless or first < self._count(0, world_size)[1] else 0
        # A StreamLoader's workers start at the step received, and may read that at any time.
        steps.made, steps.received = first, UNSET if checkpointed is self else first
        steps.world_size = world_size
        return first

    def __iter__(self) -> Iterator[Batch]:
        if self._is_idle_worker():
            return iter(())
        rank, world_size = self._ranks()
        steps, pieces = (0, {}) if self._is_endless else self._steps(rank, world_size)
        is_in_step = self._is_for_torch or (group_ranks() or launcher_ranks())[1] == world_size
        trains = world_size > 1 and not self._is_endless and self._options["split"].lower() == "train"
        if is_in_step and trains and self._steps(world_size - 1, world_size)[1] is None:
            raise ConfigError(
                f"the {world_size} ranks would take unequal numbers of steps, and wait for each other; set "
                "drop_last=True, or use a number of samples that they divide"
            )
        first = self._position.steps.received if self._is_counted_by_loader else self._begin(self)
        if first >= steps and not self._is_endless:  # this rank has fewer steps, and has done them
            self._position.steps.made, self._position.steps.resume = 0, UNSET
            return iter(())
        loop = Loop(self, self._share(rank, world_size), first, steps, pieces or {})
        self._loops.add(loop)
        return loop

    def _convert(self, batch: Batch) -> Batch:
        if not isinstance(batch["x"], np.ndarray):
            self._refuse_transform()
        return self._transformed(batch, is_batch=True)

    def _numbering(self) -> dict[str, Any]:
        """The settings that must stay the same for a count of batches to mean the same samples."""
        return {
            "split": self._options["split"].lower(),
            "start": self._options["start"],
            "batch_size": self._options["batch_size"],
            "items_per_sample": self.items_per_sample,
        } | ({"shuffle": True} if self._options["shuffle"] else {})

    def state_dict(self) -> dict[str, Any]:
        """Where to go on after the batches given so far. One rank's state serves for all."""
        steps, state = self._position.steps, self._numbering()
        state["world_size"] = steps.world_size or self._ranks()[1]
        state["batches"] = steps.next(in_worker=loader_worker() is not None)
        return state | ({"epoch": self._epoch.get()} if self._epoch else {})

    @staticmethod
    def _check_state(state: Mapping[str, Any], own: Mapping[str, Any]) -> None:
        for key, value in own.items():
            if state.get(key) != value:
                raise ConfigError(
                    f"the state was saved with {key} {state.get(key)!r}, and this dataset has {value!r}; "
                    "make them the same, or give start in place of the state"
                )

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next loop goes on from that state."""
        # Whether Accelerate divides the samples shows only when a loop starts.
        is_undivided = "accelerate" in sys.modules and not self._given_ranks and state.get("world_size") == 1
        world_size = 1 if is_undivided else self._ranks()[1]
        self._check_state(state, {"shuffle": None} | self._numbering() | {"world_size": world_size})
        batches = state.get("batches")
        if not isinstance(batches, int) or not 0 <= batches < 1 << 62:
            raise ConfigError(f"the state's batches is {batches!r}; pass what state_dict returned")
        self.set_epoch(state.get("epoch", 0))
        if not self._is_idle_worker():
            self._position.steps.resume, self._position.steps.world_size = batches, world_size

    @property
    def samples(self) -> int | None:
        """The number of this rank's samples, or None if the stream is endless."""
        return None if self._is_endless else self._count(*self._ranks())[0]

    def __len__(self) -> int:
        """The number of this rank's batches."""
        if self._is_endless:
            raise TypeError("an endless stream has no length")
        return self._steps(*self._ranks())[0]

    def __bool__(self) -> bool:
        return self._is_endless or len(self) > 0

    def close(self) -> None:
        """End the loops that are under way. Their batches stay valid."""
        for loop in list(self._loops):
            loop.close()

    def __repr__(self) -> str:
        length = "endless" if self._is_endless else f"{self.samples} samples"
        return f"<wavegen.{type(self).__name__} of {self.config['name']}: {length}; {self.description}>"
