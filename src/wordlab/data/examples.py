"""What the data modules for labelled examples share."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from wordlab.data.holdout import hold_out
from wordlab.data.module import DataModule, Split
from wordlab.errors import WordlabError
from wordlab.settings import Fraction, NonNegativeInt, PositiveInt
from wordlab.text.records import find_sources


class ExampleData(DataModule):
    """Holds each split in memory as pairs of an input and its answer.

    Args:
        holdout: The share of the training data that is set aside for validation if there is no data.valid,
            and as much again for testing if there is no data.test.
        split_seed: Picks the held-out examples. It is apart from `seed` so that runs share their test data.
        batch_size: Examples in a training batch. By default it grows with the data.
    """

    most_held_out: ClassVar[int] = 20_000
    """More different examples than this in a held-out part would only make scoring slower."""

    def __init__(
        self,
        *,
        holdout: Fraction = 0.1,
        split_seed: NonNegativeInt = 0,
        batch_size: PositiveInt | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.holdout, self.split_seed = holdout, split_seed
        self.batch_size = batch_size
        self.examples: dict[Split, list[tuple[Any, Any]]] = {}

    def read(self, source: str | Path) -> Sequence[tuple[Any, Any]]:
        """The examples in one file or Hugging Face dataset."""
        raise NotImplementedError

    def sample(self) -> str:
        """The file that holds the built-in sample."""
        raise NotImplementedError

    def identity(self, given: Any) -> Hashable:
        """Equal for inputs that are repeats of each other."""
        raise NotImplementedError

    def make_parts(self, answers: Sequence[Any]) -> None:
        """Builds the parts from the training split. `answers` also covers what was held out of it."""
        raise NotImplementedError

    def prepare(self, parts: Mapping[str, Any] | None = None) -> None:
        if parts is None:
            self.make_parts([answer for _, answer in self._read_splits()])
        elif self.sources["test"]:
            vars(self).update(parts)
            self.examples = {"test": self.read_split(self.sources["test"])}
        else:
            self.extend(parts, grow=False)

    def extend(self, parts: Mapping[str, Any], grow: bool) -> None:
        vars(self).update(parts)
        self._read_splits()

    def _read_splits(self) -> list[tuple[Any, Any]]:
        """Fills `examples`, and returns the training data as it was before any was held out."""
        sources = self.sources.copy()
        sources["train"] = sources["train"] or self.sample()
        self.examples = {split: self.read_split(source) for split, source in sources.items() if source}
        given = self.examples["train"]
        scored: list[Split] = ["test", "valid"]
        if self.holdout and (missing := [split for split in scored if not sources[split]]):
            keys = [self.identity(example) for example, _ in given]
            cuts = hold_out(keys, self.holdout, len(missing), self.split_seed, self.most_held_out)
            self.examples["train"], *held_out = ([given[number] for number in numbers] for numbers in cuts)
            self.examples.update(zip(missing, held_out, strict=True))
        return given

    def read_split(self, source: str | list[str]) -> list[tuple[Any, Any]]:
        """The examples of all the files that a source stands for."""
        examples = [example for found in find_sources(source) for example in self.read(found)]
        if not examples:
            raise WordlabError(f"{source} holds no examples.")
        return examples
