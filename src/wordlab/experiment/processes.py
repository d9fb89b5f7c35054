"""The processes of a run on several devices: those that torchrun or Slurm started, or our own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed

from wordlab.errors import WordlabError
from wordlab.nn.devices import device_type

Config = dict[str, Any]
_STORE = "WORDLAB_STORE"


def launched_by_others() -> ClusterEnvironment | None:
    """The cluster that started this process as one of several."""
    for cluster in (TorchElasticEnvironment, SLURMEnvironment):
        if cluster.detect() and (found := cluster()).world_size() > 1:
            return found
    return None


def local_devices(options: Config) -> int:
    devices = options.get("devices", 1)
    if devices in ("auto", -1):
        return torch.cuda.device_count() if device_type(options["accelerator"]) == "cuda" else 1
    if isinstance(devices, list):
        return len(devices)
    if not isinstance(devices, int) or devices < 1:
        raise WordlabError(f"trainer.devices cannot be {devices}. Give a number of devices, or a list of GPUs.")
    return devices


def _repeats(devices: Any) -> bool:
    """Whether a list of GPUs names one twice. Neither NCCL nor Lightning's own parser allows that."""
    return isinstance(devices, list) and len(set(devices)) < len(devices)


def cluster_options(options: Config) -> Config:
    """The Trainer's arguments for the processes that have joined."""
    if not distributed.is_initialized():
        devices: Any = options.get("devices", 1)
        one = devices[:1] if isinstance(devices, list) else 1
        return {"devices": one, "num_nodes": 1, "strategy": "auto", "plugins": [LightningEnvironment()]}
    size = distributed.get_world_size()
    here = int(os.environ.get("LOCAL_WORLD_SIZE") or local_devices(options))
    # Buffers are constants here, and broadcasting them would make validation go in lockstep.
    unused = "find_unused_parameters_true" in options.get("strategy", "")
    devices = options["devices"] if local_devices(options) == here else here
    shared = [torch.device("cuda", index) for index in devices] if _repeats(devices) else None
    return {
        "devices": 1 if shared else devices,
        "num_nodes": size // here,
        "strategy": DDPStrategy(parallel_devices=shared, broadcast_buffers=False, find_unused_parameters=unused),
        "plugins": [launched_by_others() or LightningEnvironment()],
    }


@contextmanager
def joined(config: Config, resuming: bool) -> Iterator[None]:
    """Joins the run's process group. If nobody has started the other processes, this one does, as rank 0."""
    options = config["trainer"]
    nccl = device_type(options["accelerator"]) == "cuda" and not _repeats(options.get("devices"))
    with ExitStack() as stack:
        if cluster := launched_by_others():
            place = f"tcp://{cluster.main_address}:{cluster.main_port}"
            method = "env://" if isinstance(cluster, TorchElasticEnvironment) else place
            size, rank = cluster.world_size(), cluster.global_rank()
        elif options.get("num_nodes", 1) > 1:
            raise WordlabError("trainer.num_nodes needs a launcher. Start each node with torchrun, or with srun.")
        elif (size := local_devices(options)) > 1:
            if _STORE not in os.environ:
                stack.enter_context(_helpers(config, resuming, size))
            method, rank = Path(os.environ[_STORE]).as_uri(), int(os.environ["LOCAL_RANK"])
            Path(os.environ[_STORE]).with_name(str(rank)).touch()
        else:
            yield
            return
        distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo", method, world_size=size, rank=rank)
        stack.callback(distributed.destroy_process_group)
        try:
            yield
        except RuntimeError as error:
            if "by peer" not in str(error):
                raise
            raise WordlabError("Another process of this run has stopped.") from None


@contextmanager
def _helpers(config: Config, resuming: bool, size: int) -> Iterator[None]:
    """Starts ranks 1 and up on this one run. Lightning's launcher would rerun the whole command, sweep and all."""
    with tempfile.TemporaryDirectory() as meeting:
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        before = os.environ.copy()
        os.environ |= {_STORE: f"{meeting}/store", "LOCAL_RANK": "0", "GLOO_SOCKET_IFNAME": loopback}
        command = [sys.executable, "-P", "-m", "wordlab.experiment.worker", json.dumps([config, resuming])]
        helpers = [subprocess.Popen(command, env=os.environ | {"LOCAL_RANK": str(rank)}) for rank in range(1, size)]
        try:
            # Joining would wait for ever for a helper that has died.
            while not all(Path(meeting, str(rank)).exists() for rank in range(1, size)):
                if any(helper.poll() is not None for helper in helpers):
                    raise WordlabError("Another process of this run could not start.")
                time.sleep(0.05)
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
            for helper in helpers:  # rank 0 does all the writing, so they have nothing left to finish
                helper.kill()
                helper.wait()
