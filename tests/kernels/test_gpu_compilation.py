"""The Triton kernels compile for an H100 as the models call them, which the interpreter does not show."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from unittest.mock import Mock

import numpy as np, torch, triton
from triton.backends.compiler import GPUTarget
from wordlab.data.token_stream import TokenStream
from wordlab.registry import lookup
from wordlab.text.vocabulary import Vocabulary

def compile_only(kernel, *args, warmup, run=triton.JITFunction.run, **kwargs):
    print(run(kernel, *args, warmup=True, **kwargs).metadata.shared)

triton.JITFunction.run = compile_only
triton.runtime.driver.set_active(Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32)))
torch.cuda.mem_get_info = lambda device: (0, 0)
torch.cuda.get_device_properties = lambda device: Mock(multi_processor_count=132)
torch.Tensor.pin_memory = lambda tensor: tensor

vocab = Vocabulary(["a", "b"], [1, 1])
for name, settings in [("skipgram", {"dim": 300, "window": 24, "negatives": 32}), ("cbow", {}), ("glove", {})]:
    model = lookup("model", name)(vocab, **settings)
    kernel = model.kernel().for_gpu()
    kernel.batches(TokenStream([np.arange(2, dtype=np.int32)], vocab.words, vocab), None)
    kernel.prepare(torch.optim.Adagrad(model.parameters()))
"""


def test_they_compile_and_fit_the_shared_memory_of_a_desktop_card(tmp_path):
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
    assert [int(size) <= 99 * 1024 for size in printed.split()] == [True] * 3
