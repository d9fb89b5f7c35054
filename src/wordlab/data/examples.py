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
        if parts is not None:
            vars(self).update(parts)
            if self.sources["test"]:
                self.examples = {"test": self.read_split(self.sources["test"])}
                return
        sources = self.sources | {"train": self.sources["train"] or self.sample()}
        self.examples = {split: self.read_split(source) for split, source in sources.items() if source}
        given = self.examples["train"]
        if self.holdout and (missing := [split for split in ("test", "valid") if not sources[split]]):
            keys = [self.identity(example) for example, _ in given]
            cuts = hold_out(keys, self.holdout, len(missing), self.split_seed, self.most_held_out)
            for split, numbers in zip(["train", *missing], cuts, strict=True):
                self.examples[split] = [given[number] for number in numbers]
        if parts is None:
            self.make_parts([answer for _, answer in given])

    def read_split(self, source: str | list[str]) -> list[tuple[Any, Any]]:
        """The examples of all the files that a source stands for."""
        examples = [example for found in find_sources(source) for example in self.read(found)]
        if not examples:
            raise WordlabError(f"{source} holds no examples.")
        return examples
