"""A Solver as a function of JAX's arrays, which jit, vmap and grad can transform."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from wavegen._errors import ConfigError
from wavegen._gradients import new_tape, split_gradients
from wavegen._solver import Solver

__all__ = ["solve"]

Arrays = dict[str, Any]


def solve(solver: Solver, initial: Any = None, *, indices: Any = None, **arrays: Any) -> dict[str, jax.Array]:
    """As `solver(initial, ...)`, but the arrays and indices may be traced, and the results are JAX's.

    They have no `parameters`. The arrays pass through the host's memory, wherever the Solver is.

    Raises:
        ConfigError: As a Solver does, for shapes and for what has no gradient. A bad value is found only as
            the call runs, and JAX then raises an error of its own with the same message.
    """
    given = {
        name: jnp.asarray(array)
        for name, array in {"initial": initial, **arrays}.items()
        if array is not None
    }
    if indices is not None:
        given["indices"] = jnp.asarray(list(indices) if isinstance(indices, range) else indices)
    shared = [name for name, array in given.items() if _is_shared(solver, name, array)]
    count = next((len(array) for name, array in given.items() if name not in shared and array.ndim), 1)
    if not given:
        raise ConfigError("there is no batch; pass indices, or an array whose first axis is the samples'")
    given |= {name: jnp.broadcast_to(given[name], (count, *given[name].shape)) for name in shared}
    for name, array in given.items():
        if array.shape[:1] != (count,):
            raise ConfigError(
                f"{name} has the shape {list(array.shape)}, and must have {count} samples first"
            )
    return solver._with_target_name(_solve(solver, given))


def _is_shared(solver: Solver, name: str, array: jax.Array) -> bool:
    return name not in ("initial", "velocity", "indices") and array.ndim in (0, len(solver.shape))


def _run(
    solver: Solver, arrays: Arrays, wanted: tuple[str, ...], tape: int, cotangents: Any = None
) -> Arrays:
    arrays = dict(arrays)
    results = solver._solve(arrays, arrays.pop("indices", None), wanted, tape, cotangents, on_host=True)
    results.pop("parameters", None)
    return results


def _check(solver: Solver, arrays: Arrays, wanted: tuple[str, ...]) -> dict[str, jax.ShapeDtypeStruct]:
    """Gives the results' shapes. A call with no samples raises all that does not depend on the values."""
    empty = {name: np.empty((0, *array.shape[1:]), array.dtype) for name, array in arrays.items()}
    count = len(next(iter(arrays.values())))
    return {
        key: jax.ShapeDtypeStruct((count, *result.shape[1:]), jax.dtypes.canonicalize_dtype(result.dtype))
        for key, result in _run(solver, empty, wanted, 0).items()
    }


def _on_host(function: Any, shapes: Mapping[str, Any], arrays: Arrays, tape: Any, *more: Arrays) -> Any:
    """Calls function(arrays, tape, *more), for its results and a tape. The axes of vmap join the samples'."""

    def call(arrays: Arrays, tape: Any, *more: Arrays) -> Any:
        outer = tape.shape

        def join(array: Any) -> Any:
            return np.asarray(array).reshape(
                math.prod(array.shape[: len(outer) + 1]), *array.shape[len(outer) + 1 :]
            )

        tapes = np.unique(tape)
        results, number = function(
            jax.tree.map(join, arrays), int(tapes[0]) if len(tapes) == 1 else 0, *jax.tree.map(join, more)
        )
        shaped = {
            key: results[key].reshape(*outer, *form.shape).astype(form.dtype, copy=False)
            for key, form in shapes.items()
        }
        return shaped, np.full(outer, number, np.int32)

    forms = dict(shapes), jax.ShapeDtypeStruct((), np.int32)
    return jax.pure_callback(call, forms, arrays, tape, *more, vmap_method="broadcast_all")


def _forward(solver: Solver, arrays: Arrays, wanted: tuple[str, ...]) -> Any:
    def run(arrays: Arrays, _: int) -> tuple[Arrays, int]:
        tape = new_tape()
        return _run(solver, arrays, wanted, tape), tape

    return _on_host(run, _check(solver, arrays, wanted), arrays, np.int32(0))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _solve(solver: Solver, arrays: Arrays) -> Any:
    return _forward(solver, arrays, ())[0]


def _solve_and_keep(solver: Solver, primals: Arrays) -> Any:
    arrays = {name: primal.value for name, primal in primals.items()}
    wanted = sorted(
        name
        for name, primal in primals.items()
        if primal.perturbed and jnp.issubdtype(primal.value.dtype, jnp.floating)
    )
    results, tape = _forward(solver, arrays, tuple(wanted))
    return results, (arrays, tape, dict.fromkeys(wanted))  # only arrays may be the leaves


def _pull_back(solver: Solver, kept: Any, cotangents: Arrays) -> tuple[Arrays]:
    arrays, tape, wanted = kept[0], kept[1], tuple(sorted(kept[2]))

    def run(arrays: Arrays, tape: int, cotangents: Arrays) -> tuple[Arrays, int]:
        dense = {key: np.ascontiguousarray(values) for key, values in cotangents.items()}
        gradients = _run(solver, arrays, wanted, tape, dense)["x"]
        return split_gradients(gradients, wanted, {name: arrays[name].shape for name in wanted}), tape

    shapes = {name: jax.ShapeDtypeStruct(arrays[name].shape, arrays[name].dtype) for name in wanted}
    nonzero = {key: values for key, values in cotangents.items() if not isinstance(values, SymbolicZero)}
    return (dict.fromkeys(arrays) | (_on_host(run, shapes, arrays, tape, nonzero)[0] if wanted else {}),)


_solve.defvjp(_solve_and_keep, _pull_back, symbolic_zeros=True)
