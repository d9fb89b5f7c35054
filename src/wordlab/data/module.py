"""What every data module has in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from pytorch_lightning import LightningDataModule

from wordlab.data.batches import Batches
from wordlab.settings import Source
from wordlab.storage import file_hash
from wordlab.text.records import find_sources, open_dataset

Split = Literal["train", "valid", "test"]


class DataModule(LightningDataModule):
    """Reads a task's data. The constructor only keeps settings; `prepare` does the reading.

    Args:
        train: The training data: a file, folder or glob, or hf:NAME:CONFIG@SPLIT. Default: the built-in sample.
        valid: The validation data.
        test: The test data.
        encoding: The encoding of text files that have no byte order mark.
    """

    plugin_kind: ClassVar[str] = "data"
    name: ClassVar[str]  # type: ignore[misc]  # Lightning leaves it unset

    built_in: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For a setting of type Source, the values that name built-in data instead of a file."""

    def __init__(
        self, *, train: Source = None, valid: Source = None, test: Source = None, encoding: str = "utf-8"
    ) -> None:
        super().__init__()
        self.sources: dict[Split, Source] = {"train": train, "valid": valid, "test": test}
        self.encoding = encoding
        self._hashes: dict[str, str] = {}

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        """Raises WordlabError for settings that do not go together. Called before any data is read."""

    def prepare(self, parts: Mapping[str, Any] | None = None) -> None:
        """Reads the data, and sets an attribute for each part that models are built from, such as `vocab`.

        Args:
            parts: The parts of a trained model that is about to be scored. They are to be used as they are.
                If a test source is given, the training data may be gone and must not be read.
        """
        raise NotImplementedError

    def extend(self, parts: Mapping[str, Any], grow: bool) -> None:
        """Like `prepare`, for more training of a model that has these parts. With `grow`, they may gain entries."""
        self.prepare()
        vars(self).update(parts)

    def batches(self, split: Split) -> Batches | None:
        """The batches of one split, or None if there is no such split."""
        raise NotImplementedError

    def training_tokens(self) -> int:
        """The size of the training data. It gives the speed of models that are counted or solved."""
        return 0

    def content_hash(self, source: str | Path) -> str:
        """A hash that changes whenever one file or Hugging Face dataset does."""
        if str(source) not in self._hashes:
            found = file_hash(source) if isinstance(source, Path) else open_dataset(source)._fingerprint
            self._hashes[str(source)] = found
        return self._hashes[str(source)]

    def hashes(self) -> dict[str, dict[str, str]]:
        """For each split that was given, the hash of each of its files."""
        return {
            split: {str(found): self.content_hash(found) for found in find_sources(source)}
            for split, source in self.sources.items()
            if source
        }
