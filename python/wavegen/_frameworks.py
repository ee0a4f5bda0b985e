"""Which processes and which trainer run a loop. It imports no framework."""

import atexit
import inspect
import multiprocessing
import os
import sys
import threading
from types import FrameType
from typing import Any

_SENDING_SECONDS = 3  # a DataLoader gives its worker 5 s to exit


def loader_worker() -> Any:
    """PyTorch's WorkerInfo in a DataLoader's worker, and otherwise None."""
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data else None


@atexit.register
def _finish_sending() -> None:
    """Keeps a DataLoader's spawned worker from aborting when its loop ends early.

    PyTorch lets the worker exit while its queue's thread still sends the batches that were made ahead. Python
    then ends that thread inside PyTorch's C++, which calls std::terminate. A thread that outlasts this wait
    is blocked on a full pipe, where it can be ended safely.
    """
    if multiprocessing.parent_process() and "torch.utils.data" in sys.modules:
        for thread in threading.enumerate():
            if thread.name == "QueueFeederThread":
                thread.join(_SENDING_SECONDS)


class Parameters(dict[str, Any]):
    """All that was drawn for an item. Samples differ in their keys, so a DataLoader lists these."""

    def __init__(self, values: Any = ()) -> None:
        super().__init__(values)
        if collating := sys.modules.get("torch.utils.data._utils.collate"):
            collating.default_collate_fn_map.setdefault(Parameters, lambda items, **_: list(map(dict, items)))


def group_ranks() -> tuple[int, int] | None:
    """This process's rank and the number of ranks, in a group of PyTorch or JAX."""
    group, jax = sys.modules.get("torch.distributed"), sys.modules.get("jax")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    if jax and getattr(jax.distributed, "is_initialized", bool)():
        return jax.process_index(), jax.process_count()
    return None


def launcher_ranks() -> tuple[int, int]:
    """The same from torchrun's variables."""
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def _caller(*modules: str) -> FrameType | None:
    """The innermost caller in one of these modules. A forked worker inherits its parent's callers."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") not in modules:
        frame = frame.f_back
    return frame


def is_read_by_accelerate() -> bool:
    """Accelerate's loaders divide a dataset among the ranks themselves, so they must get all of it.

    They give a dataset no sign of that, and a program may also use a loader that it has not prepared.
    """
    return _caller("accelerate.data_loader") is not None


def _resumed_fit_loop() -> Any:
    frame = _caller("lightning.pytorch.loops.fit_loop", "pytorch_lightning.loops.fit_loop")
    loop = frame.f_locals["self"] if frame else None
    return loop if loop and loop.trainer.ckpt_path else None


def lightning_resumes_between_epochs() -> bool:
    loop = _resumed_fit_loop()
    return bool(loop and (not loop.restarting or loop.epoch_loop.batch_progress.is_last_batch))


def state_kept_by_lightning(loader: object) -> Any:
    """Lightning saves a loader's state in every checkpoint, but hands it back only within an epoch."""
    loop = _resumed_fit_loop()
    if loop is None:
        return None
    loaders = [each for each in loop._combined_loader.flattened if hasattr(each, "load_state_dict")]
    states = zip(loaders, loop._combined_loader_states_to_load, strict=False)
    return next((state for each, state in states if each is loader), None)
