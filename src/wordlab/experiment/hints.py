"""What to say about a key or a choice that does not exist."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError, suggest
from wordlab.registry import lookup, registered, settings_of

# What gensim, fastText and habit make people type.
_OTHER_NAMES = {
    "data.train": "corpus corpus_file input file path",
    "model.dim": "vector_size size",
    "model.window": "ws",
    "model.negatives": "negative neg",
    "model.subsample": "sample",
    "model.objective=hierarchical": "hs",
    "model=skipgram or model=cbow": "sg word2vec",
    "model=subword for vectors, or model=linear to classify": "fasttext",
    "model=rnn_lm for a language model, or model=birnn to tag": "rnn lstm gru bilstm",
    "data.max_vocab": "max_final_vocab max_vocab_size vocab_size",
    "optimizer.lr": "lr alpha learning_rate",
    "trainer.max_epochs": "epochs epoch iter max_epochs",
    "trainer.max_steps": "steps max_steps",
    "trainer=gpu": "device gpu gpus cuda",
    "threads": "workers threads",
    "run_dir": "output output_dir out",
    "seed": "seed",
    "patience": "patience",
}
_OURS = {name: ours for ours, names in _OTHER_NAMES.items() for name in names.split()}


def unknown_setting(key: str, known: Iterable[str]) -> WordlabError:
    """`known` holds the names that the key's section does have."""
    section, _, name = key.rpartition(".")
    elsewhere = (
        f"{kind}.{name}"
        for kind in ("model", "data")
        if kind != section and any(name in settings_of(cls) for cls in registered(kind).values())
    )
    if (ours := _OURS.get(name) or next(elsewhere, None)) and ours != key:
        hint = f"Did you mean {ours}?"
    else:
        hint = suggest(name, known) if (known := list(known)) else "It takes none."
    return WordlabError(f"There is no setting {key}. {hint}")


def unknown_choice(group: str, choice: str, known: Iterable[str]) -> WordlabError:
    if group == "model":
        find_model(choice)
    is_file = group == "data" and ("." in choice or Path(choice).exists())
    hint = f"Did you mean data.train={choice}?" if is_file else suggest(choice, known)
    if group == "hydra/launcher":
        hint += " joblib comes with wordlab's `sweep` extra, and submitit_slurm with its `slurm` extra."
    if group == "experiment":
        hint += " With --config-dir FOLDER, yours are FOLDER/experiment/NAME.yaml."
    return WordlabError(f"There is no {group} called '{choice}'. {hint}")


def find_model(name: str) -> Any:
    """Like `lookup`, but it also knows what other tools call our models."""
    if _OURS.get(name.lower(), "").startswith("model=") and name not in registered("model"):
        raise WordlabError(f"There is no model called '{name}'. Use {_OURS[name.lower()]}.")
    return lookup("model", name)
