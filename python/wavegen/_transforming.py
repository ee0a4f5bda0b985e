"""How a Dataset and a Stream apply their `transform`."""

import multiprocessing.context
import multiprocessing.sharedctypes
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from wavegen._errors import ConfigError
from wavegen._options import whole

Transform = Callable[[Any], Mapping[str, Any]]


class Item(dict[str, Any]):
    """An item on its way through a transform. A copy that `Item` makes knows all that its original does."""

    axes: Mapping[str, list[str]] = {}  # the names of each array's
    trace_dt = 0.0
    address: tuple[int, ...] = ()  # of its random numbers

    def __init__(self, values: Mapping[str, Any], like: object = None) -> None:
        super().__init__(values)
        vars(self).update(getattr(values if like is None else like, "__dict__", {}))

    def random(self, seed: int) -> np.random.Generator:
        """Each call moves the address on, so that transforms in a row are independent."""
        self.address = (*(self.address or (int(self["sample"]), int(self["frame"]))), seed)
        return np.random.default_rng((*self.address, len(self.address)))

    def find_axis(self, name: str, need: str) -> tuple[str, int]:
        for key, axes in self.axes.items():
            if name in axes and key in self:
                return key, axes.index(name)
        raise ConfigError(f"{need}, and must be the transform of a Dataset or a Stream whose items have them")


class Compose:
    """Applies transforms in turn, as a list of them does."""

    def __init__(self, *transforms: Transform | Iterable[Transform]) -> None:
        self.transforms: list[Transform] = []
        for each in transforms:
            if not (callable(each) or isinstance(each, list | tuple)):
                raise ConfigError(
                    f"transform is {each!r}, and must be a function of an item, or a list of them"
                )
            self.transforms += [each] if callable(each) else Compose(*each).transforms

    def __call__(self, item: Mapping[str, Any]) -> Mapping[str, Any]:
        for transform in self.transforms:
            result = transform(item)
            if not isinstance(result, Mapping):
                raise ConfigError(
                    f"the transform {transform!r} returned {type(result).__name__}; return the item"
                )
            item = result if isinstance(result, Item) else Item(result, item)
        return item

    def __repr__(self) -> str:
        """A function's address would differ between processes."""
        return f"[{', '.join(getattr(each, '__name__', None) or repr(each) for each in self.transforms)}]"


class Epoch:
    """A number that a loader's workers share with their parent, so that persistent ones see it change."""

    def __init__(self, cell: Any = 0) -> None:
        self._cell = multiprocessing.sharedctypes.RawValue("q", cell) if isinstance(cell, int) else cell

    def __reduce__(self) -> tuple[Any, ...]:
        return Epoch, (self._cell if multiprocessing.context.get_spawning_popen() else self.get(),)

    def get(self) -> int:
        return int(self._cell.value)

    def set(self, epoch: int) -> None:
        self._cell.value = whole("epoch", epoch, 0)


class Transformer:
    """A transform, with what its items share."""

    def __init__(
        self, transform: Any, samples: Mapping[str, Any], arrays: Mapping[str, Any], split: str
    ) -> None:
        self.transform = Compose(transform)
        self._seed = zlib.crc32(f"{samples['fingerprint']} {split.lower()}".encode())
        self._axes = {key: array["axes"] for key, array in arrays.items()}
        self._trace_dt = samples.get("trace_dt", 0.0)

    def item(self, values: Mapping[str, Any], epoch: int) -> dict[str, Any]:
        item = Item(values)
        item.axes, item.trace_dt = self._axes, self._trace_dt
        item.address = (self._seed, epoch, int(item["sample"]), int(item["frame"]))
        return dict(self.transform(item))

    def batch(self, batch: dict[str, Any], epoch: int) -> dict[str, Any]:
        items = [
            self.item(dict(zip(batch, row, strict=True)), epoch) for row in zip(*batch.values(), strict=True)
        ]
        if not items:
            return batch
        columns = {key: [item[key] for item in items] for key in items[0]}
        return {key: values if key == "parameters" else np.stack(values) for key, values in columns.items()}
