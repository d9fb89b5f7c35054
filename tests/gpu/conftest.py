"""Each test here runs on a real GPU where there is one (`pytest -m gpu`), and else on a simulated one.

The simulation computes on the CPU, with Triton's interpreter for the kernels. It keeps track of which tensors would be
on the device, and fails as CUDA does when they meet others. It knows which calls would make the host wait, and it
replays a captured graph on the same memory. It says nothing about speed, races, cuDNN or the driver.
"""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from wordlab.nn.precision import bf16_pays

GPU = torch.device("cuda", 0)
WAITING = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero", "masked_select", "unique"}
WAITING |= {"bincount", "equal", "allclose", "numpy"}
UPLOADING = {"tensor", "as_tensor", "new_tensor"}
INDEXING = {"__getitem__", "__setitem__"}
MAY_MIX = {"copy_", "data", "grad", "_has_compatible_shallow_copy_type"}


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def storage(tensor):
    return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def on_gpu(tensor):
    return hasattr(storage(tensor), "on_gpu")


def placed(result):
    for tensor in tensors_in(result):
        storage(tensor).on_gpu = True
    return result


class Simulation(TorchFunctionMode):
    waiting = "default"

    def wait(self, name):
        if self.waiting == "error":
            raise RuntimeError(f"called a synchronizing CUDA operation: {name}")

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name in ("__get__", "__set__"):
            name = function.__self__.__name__
        if name in ("to", "cpu", "cuda"):
            return self.move(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0]
        given = tensors_in(args, kwargs)
        there = [on_gpu(tensor) for tensor in given]
        if device := kwargs.get("device"):
            there, kwargs["device"] = [torch.device(device).type == "cuda"], "cpu"
        if not any(there):
            return function(*args, **kwargs)
        if name in (place := {"device": GPU, "is_cuda": True, "is_cpu": False}):
            return place[name]
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if not device:
            self.check(name, args, kwargs, given)
        elif name in UPLOADING and not given:
            self.wait(name)
        result = function(*args, **kwargs)
        return result if name == "copy_" else placed(result)

    def check(self, name, args, kwargs, given):
        strays = [tensor for tensor in given if tensor.dim() and not on_gpu(tensor)]
        if name in INDEXING and on_gpu(args[0]):
            indices = args[1] if isinstance(args[1], tuple) else (args[1],)
            masks = [index for index in tensors_in(indices) if index.dtype == torch.bool]
            if strays or masks or any(isinstance(index, list) for index in indices):
                self.wait(name)
        elif strays and name not in MAY_MIX:
            raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu")
        counted = name == "repeat_interleave" and len(given) > 1 and "output_size" not in kwargs
        if name in WAITING or name == "new_tensor" or counted or (name == "copy_" and strays):
            self.wait(name)

    def move(self, name, tensor, *args, copy=False, **kwargs):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*(args if name == "to" else [name]), **kwargs)
        like = tensors_in(args)
        wanted = on_gpu(like[0]) if like else device.type == "cuda" if device else on_gpu(tensor)
        crosses = wanted != on_gpu(tensor)
        if crosses and not non_blocking:
            self.wait(name)
        moved = tensor.to(dtype=dtype or tensor.dtype, copy=copy or crosses)
        return placed(moved) if wanted else moved


class Graph(TorchDispatchMode):
    """Notes every operation with the memory that it used, and repeats just those."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if not function.is_view:
            with torch._C.DisableTorchFunction():
                call = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}, result))
            self.operations.append((function, torch.is_grad_enabled(), *call))
        return result

    def replay(self):
        with torch._C.DisableTorchFunction(), torch.autocast("cpu", enabled=False):
            for function, grad_enabled, args, kwargs, held in self.operations:
                with torch.set_grad_enabled(grad_enabled):
                    for old, new in zip(tensors_in(held), tensors_in(function(*args, **kwargs)), strict=True):
                        old.copy_(new)


@contextmanager
def simulated(patch):
    simulation, generator, autocast = Simulation(), torch.Generator, torch.autocast.__init__
    answers = {
        "is_available": True,
        "is_bf16_supported": bf16_pays("cpu"),
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (7, 0),
        "get_device_properties": SimpleNamespace(multi_processor_count=2),
        "mem_get_info": (2**30, 2**30),
        "get_rng_state": torch.zeros(1, dtype=torch.uint8),
        "stream": nullcontext(),
    } | dict.fromkeys(["set_device", "set_rng_state", "Stream"])
    for name, answer in answers.items():
        patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    patch.setattr(torch.cuda, "get_rng_state_all", list)
    patch.setattr(torch.cuda, "synchronize", lambda *_: simulation.wait("synchronize"))
    patch.setattr(torch.cuda, "set_sync_debug_mode", lambda mode: setattr(simulation, "waiting", mode))
    patch.setattr(torch.cuda, "CUDAGraph", Graph)
    patch.setattr(torch.cuda, "graph", lambda graph, stream: graph)
    patch.setattr(torch, "Generator", type("Generator", (generator,), {"__new__": lambda *_: generator()}))
    patch.setattr(torch.autocast, "__init__", lambda self, _, *args, **kwargs: autocast(self, "cpu", *args, **kwargs))
    for ask in (torch.is_autocast_enabled, torch.get_autocast_dtype):
        patch.setattr(torch, ask.__name__, lambda _="cpu", ask=ask: ask("cpu"))

    def group(lists, indexed, run=torch._C._group_tensors_by_device_and_dtype):
        return {(lists[0][0].device, dtype): found for (_, dtype), found in run(lists, indexed).items()}

    patch.setattr(torch._C, "_group_tensors_by_device_and_dtype", group)

    from triton.runtime.interpreter import GridExecutor

    def launch(executor, *args, run=GridExecutor.__call__, **kwargs):
        with torch._C.DisableTorchFunction():
            assert all(on_gpu(tensor) and tensor.is_contiguous() for tensor in tensors_in(args))
            run(executor, *args, **kwargs)

    patch.setattr(GridExecutor, "__call__", launch)
    with simulation:
        yield


KIND = pytest.param("real", marks=pytest.mark.gpu) if torch.cuda.is_available() else "simulated"


@pytest.fixture(autouse=True, params=[KIND])
def gpu(request, monkeypatch):
    pytest.importorskip("triton")
    with simulated(monkeypatch) if request.param == "simulated" else nullcontext():
        yield request.param
