"""Lightning's Trainer and the process around it, set up from a config."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from threadpoolctl import threadpool_limits

from wordlab.errors import WordlabError
from wordlab.experiment.processes import cluster_options, launched_by_others
from wordlab.nn.devices import device_type
from wordlab.nn.precision import bf16_pays
from wordlab.tasks.distributed import world_size


def make_trainer(
    config: Mapping[str, Any], loggers: Sequence[Logger] = (), callbacks: Sequence[Callback] = (), *plugins: Any
) -> Trainer:
    options = {"enable_model_summary": False, **config}
    options["accelerator"] = device = device_type(options["accelerator"])
    if options.get("precision") == "auto":
        options["precision"] = "bf16-mixed" if bf16_pays(device) else "32-true"
    options |= cluster_options(options)
    options["plugins"] += plugins
    # These are wordlab's own: see `progress` and `checkpoints`.
    options |= dict.fromkeys(["enable_progress_bar", "enable_checkpointing", "use_distributed_sampler"], False)
    try:
        return Trainer(logger=list(loggers) or False, num_sanity_val_steps=0, callbacks=list(callbacks), **options)
    except (MisconfigurationException, ValueError, TypeError, KeyError) as error:
        raise WordlabError(f"trainer: {error}") from None


@contextmanager
def process_settings(config: Mapping[str, Any]) -> Iterator[None]:
    """Sets the threads and quiets Lightning's advice. What a run changes in the process is put back after."""
    threads, deterministic = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    # torchrun and Slurm set each process's threads themselves.
    wanted = config["threads"] or max(1, threads // (1 if launched_by_others() else world_size()))
    chatty = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in chatty]
    try:
        with warnings.catch_warnings(), threadpool_limits(wanted, "blas"):
            warnings.filterwarnings("ignore", category=PossibleUserWarning)
            warnings.filterwarnings(
                "ignore", message=".*(LeafSpec|is not empty|wandb run already|conditioned on|broadcast_buffers)"
            )
            for logger in chatty:
                logger.setLevel(logging.WARNING)
            logging.getLogger("pytorch_lightning.profilers").setLevel(logging.INFO)
            torch.set_num_threads(wanted)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.use_deterministic_algorithms(deterministic)
        for logger, level in zip(chatty, levels, strict=True):
            logger.setLevel(level)
