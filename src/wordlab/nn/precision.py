"""When 16-bit arithmetic pays, and how layers find out that it is on."""

from contextlib import AbstractContextManager, nullcontext

import torch


def bf16_pays(device_type: str) -> bool:
    """Whether this hardware multiplies bfloat16 natively. Emulating it is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device_type == "cpu":
        return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return False


def working_dtype(tensor: torch.Tensor) -> torch.dtype:
    """The type in which to multiply by this tensor: autocast's where that is on, else its own."""
    device_type = tensor.device.type
    if torch.is_autocast_enabled(device_type) and tensor.dtype != torch.float64:
        return torch.get_autocast_dtype(device_type)
    return tensor.dtype


def full_precision(device: torch.device) -> torch.autocast:
    """A context with autocast off, so that scores do not depend on the training precision."""
    return torch.autocast(device.type, enabled=False)


def no_tf32(inputs: torch.Tensor) -> AbstractContextManager[object]:
    """A context for a convolution or a recurrent loop. Outside training, it keeps cuDNN from rounding to TF32."""
    cudnn = torch.backends.cudnn
    scoring = inputs.is_cuda and not torch.is_grad_enabled()
    return cudnn.flags(cudnn.enabled, allow_tf32=False) if scoring else nullcontext()
