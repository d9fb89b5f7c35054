"""A training step's forward and backward pass as one CUDA graph, in place of hundreds of launches from Python."""

import gc
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)

REHEARSALS = 3
"""Passes before the capture, in which libraries make their handles and workspaces."""


class GraphedStep:
    """Finds a loss and its gradients, by replaying a graph wherever the shapes are those that it was captured with.

    The capture comes once a step leaves a state of the shape that it was given. Other steps, such as an epoch's
    first, run as usual. Clipping and the optimizer stay outside, so every setting of theirs holds.

    Args:
        loss: Maps (tokens, targets, state) to the loss and the next state.
    """

    def __init__(self, loss: Callable[..., tuple[Tensor, Any]], parameters: Sequence[nn.Parameter]) -> None:
        self.loss, self.parameters = loss, parameters
        self.graph: torch.cuda.CUDAGraph | None = None
        self.shapes: Any = None

    def __call__(self, *inputs: Any) -> tuple[Tensor, Any, list[Tensor | None]]:
        """The loss, the next state, and each parameter's gradient. The last two are overwritten by the next call."""
        if self.graph and _shapes(inputs) == self.shapes:
            for held, given in zip(self.inputs, _tensors(inputs), strict=True):
                held.copy_(given)
            self.graph.replay()
            loss, state, gradients = self.outputs
            return loss.clone(), state, gradients
        outputs = self._run(inputs)
        if self.shapes is None and _shapes(outputs[1]) == _shapes(inputs[-1]):
            self.shapes = _shapes(inputs)
            self._capture(_cloned(inputs), outputs[0].device)
        return outputs

    def _run(self, inputs: Sequence[Any]) -> tuple[Tensor, Any, list[Tensor | None]]:
        for parameter in self.parameters:
            parameter.grad = None
        # A cast that autocast had cached would not be part of the graph, and would go stale.
        with torch.autocast("cuda", enabled=torch.is_autocast_enabled("cuda"), cache_enabled=False):
            loss, state = self.loss(*inputs)
        with torch.autocast("cuda", enabled=False):
            loss.backward()
        # A copy, because a state that was a view of the graph's inputs would change as they are refilled.
        return loss.detach(), _cloned(state), [parameter.grad for parameter in self.parameters]

    def _capture(self, inputs: Any, device: torch.device) -> None:
        """Uses up no random numbers, so that a resumed run, which captures at another step, draws the same."""
        stream, graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
        torch.cuda.synchronize(device)
        with torch.random.fork_rng([device]):
            try:
                with torch.cuda.stream(stream), _waiting_forbidden():
                    for _ in range(REHEARSALS):
                        self._run(inputs)
            except RuntimeError as error:
                log.info(f"The step runs without a CUDA graph, which is slower: {error}")
                return
            finally:
                torch.cuda.synchronize(device)
            gc.collect()  # A failed run may have left its graph behind, and freeing one during a capture is an error.
            with torch.cuda.graph(graph, stream=stream):
                self.outputs = self._run(inputs)
        self.graph, self.inputs = graph, _tensors(inputs)


@contextmanager
def _waiting_forbidden() -> Iterator[None]:
    """Makes `.item()` and its kin, which a plugin's cell may call, an error. In a capture they would be fatal."""
    with warnings.catch_warnings(action="ignore"):  # that this mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


def map_state(change: Callable[[Tensor], Any], state: Any) -> Any:
    """The nested tuples of a state, with each tensor changed."""
    if isinstance(state, tuple | list):
        return tuple(map_state(change, part) for part in state)
    return change(state) if isinstance(state, Tensor) else state


def _shapes(state: Any) -> Any:
    return map_state(lambda tensor: (tensor.shape, tensor.dtype), state)


def _cloned(state: Any) -> Any:
    return map_state(lambda tensor: tensor.detach().clone(), state)


def _tensors(state: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_state(found.append, state)
    return found
