"""The device that a user's name for one stands for."""

import torch

from wordlab.errors import WordlabError


def device_type(accelerator: str) -> str:
    """cpu, cuda or mps. Any other name is left for Lightning to judge."""
    if accelerator not in ("auto", "gpu", "cuda"):
        return accelerator
    if torch.cuda.is_available():
        return "cuda"
    if accelerator != "cuda" and torch.mps.is_available():
        return "mps"
    if accelerator == "auto":
        return "cpu"
    remedy = "Check the driver" if torch.backends.cuda.is_built() else "Install a CUDA build of torch"
    raise WordlabError(f"A GPU was asked for, but torch {torch.__version__} sees none. {remedy}, or use the CPU.")


def find_device(name: str) -> torch.device:
    """The device that a user names for prediction: cpu, gpu, or one of several as in cuda:1."""
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "gpu", "cuda", "auto"):
        raise WordlabError(f"There is no device '{name}'. Choose cpu, gpu, or one of several GPUs as in cuda:1.")
    kind = device_type(kind)
    if index and index not in map(str, range(torch.cuda.device_count())):
        raise WordlabError(f"There is no device '{name}': torch sees {torch.cuda.device_count()} GPUs.")
    return torch.device(kind, int(index)) if index else torch.device(kind)
