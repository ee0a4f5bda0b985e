"""A step fused by torch.compile; on a GPU the whole loop is one CUDA graph."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import forms
from .work import Form, Work


def as_graph(loop: Callable[[], Any]) -> Callable[[], Any]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = loop()

    def replay() -> Any:
        graph.replay()
        torch.cuda.synchronize()
        return result

    return replay


def compiled(work: Work, form: forms.Step, device: str, batch: int) -> Form:
    torch.compiler.reset()
    step = torch.compile(form, dynamic=False, fullgraph=True)
    start, rest = forms.at_rest(work, form, batch, lambda a: torch.tensor(a, device=device))

    def loop(steps: int = work.steps) -> Any:
        p, v = start, rest
        for _ in range(steps):
            p, v = step(torch, p, v, work.courant)
        return p

    loop(3)
    return Form(as_graph(loop) if device == "cuda" else loop, lambda p: p[0].cpu().numpy(), warm=True)


def stencil(work: Work, device: str, batch: int) -> Iterator[Form]:
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(False)
    # On a CPU the other forms do not vectorise, and take twice as long.
    for form in (forms.rolled, forms.joined) if device == "cuda" else (forms.joined,):
        yield compiled(work, form, device, batch)
