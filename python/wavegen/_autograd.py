"""A Solver as a function that PyTorch differentiates."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import torch

from wavegen._errors import ConfigError
from wavegen._gradients import new_tape, split_gradients

if TYPE_CHECKING:
    from wavegen._solver import Solver


@dataclass
class _Call:
    solver: "Solver"
    names: tuple[str, ...]  # of the arrays
    indices: Any
    wanted: tuple[str, ...]
    tape: int = field(default_factory=new_tape)
    keys: tuple[str, ...] = ()  # of the results
    labels: dict[str, Any] = field(default_factory=dict)  # the results that are not tensors

    def arrays(self, values: tuple[Any, ...]) -> dict[str, Any]:
        return {name: value.detach() for name, value in zip(self.names, values, strict=False)}


def as_tensor(values: Any) -> Any:
    """One of a batch's entries, without a copy. Its `parameters` stay a list."""
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values)
    return values if isinstance(values, list) else torch.from_dlpack(values)


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = call.solver._solve(call.arrays(values), call.indices, call.wanted, call.tape)
        call.labels = {"parameters": results.pop("parameters")} if "parameters" in results else {}
        call.keys = tuple(results)
        return tuple(map(as_tensor, results.values()))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        call = ctx.call
        found = _Gradient.apply(call, *ctx.saved_tensors, *cotangents)
        return None, *map(dict(zip(call.wanted, found, strict=True)).get, call.names)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        raise ConfigError(
            "a Solver has no forward-mode derivatives; use backward(), or torch.func.grad or vjp"
        )


class _Gradient(torch.autograd.Function):
    """A function of its own, so that a second derivative raises, where it would else be taken for zero."""

    @staticmethod
    def forward(call: _Call, *values: Any) -> tuple[torch.Tensor, ...]:
        arrays = call.arrays(values)
        cotangents = {
            key: cotangent.detach().resolve_neg().contiguous()
            for key, cotangent in zip(call.keys, values[len(arrays) :], strict=True)
            if cotangent is not None
        }
        gradients = as_tensor(
            call.solver._solve(arrays, call.indices, call.wanted, call.tape, cotangents)["x"]
        )
        split = split_gradients(gradients, call.wanted, {name: arrays[name].shape for name in call.wanted})
        return tuple(values.to(arrays[name], copy=True) for name, values in split.items())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> NoReturn:
        raise ConfigError("a Solver has no second derivatives; take differences of its gradients")


def is_differentiated(array: Any) -> bool:
    return isinstance(array, torch.Tensor) and (
        array.requires_grad or torch.autograd.forward_ad.unpack_dual(array).tangent is not None
    )


def _own_tensor(array: Any) -> torch.Tensor:
    """Other arrays are copied, since nothing would notice if they changed before the backward pass."""
    if isinstance(array, torch.Tensor):
        return array
    is_on_gpu = str(getattr(array, "device", "")).startswith("cuda")
    return torch.from_dlpack(array).clone() if is_on_gpu else torch.tensor(np.array(array))


def solve(solver: "Solver", arrays: dict[str, Any], indices: Any) -> dict[str, Any]:
    wanted = [name for name, array in arrays.items() if getattr(array, "requires_grad", False)]
    call = _Call(solver, tuple(arrays), indices, tuple(wanted) if torch.is_grad_enabled() else ())
    results = _Solve.apply(call, *map(_own_tensor, arrays.values()))
    return dict(zip(call.keys, results, strict=True)) | call.labels
