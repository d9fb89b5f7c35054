"""The intrinsic scores of word vectors, and the sets they are taken on."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordlab.errors import WordlabError
from wordlab.sample.corpus import analogy_lines
from wordlab.settings import PositiveInt, Source
from wordlab.storage import cached
from wordlab.text.files import find_files
from wordlab.vectors import Vectors
from wordlab.vectors.analogies import (
    CANDIDATES,
    Marker,
    SectionScore,
    analogy_metrics,
    mark_on_cpu,
    score_analogies,
)
from wordlab.vectors.questions import Questions, parse_questions, read_questions
from wordlab.vectors.ratings import read_ratings, score_ratings
from wordlab.vectors.vectors import Method

GOOGLE_URL = (
    "https://raw.githubusercontent.com/tmikolov/word2vec/20c129af10659f7c50e86e3be406df663beff438/questions-words.txt"
)
GOOGLE_SHA256 = "8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36"


@dataclass(kw_only=True)
class VectorScoring:
    """The settings of the corpus module that say how vectors are scored. A vector file is scored by them too."""

    analogies: Source = "sample"
    analogy_method: Method = "3cosadd"
    analogy_candidates: PositiveInt = CANDIDATES
    similarity: Source = None
    encoding: str = "utf-8"


class VectorTests:
    """Reads the test sets at once, so that a fault in one shows before any training.

    Args:
        settings: Any of those of VectorScoring. Others are passed over.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = VectorScoring(**{key: settings[key] for key in settings.keys() & vars(VectorScoring())})
        analogies, encoding = self.settings.analogies, self.settings.encoding
        self.questions: Questions = {}
        if analogies == "sample":
            self.questions = parse_questions(analogy_lines(), "the sample")
        elif analogies == "google":
            self.questions = read_questions(download(GOOGLE_URL, GOOGLE_SHA256))
        elif analogies:
            for path in find_files(analogies):
                for section, asked in _read(read_questions, path, encoding).items():
                    self.questions.setdefault(section, []).extend(asked)
        paths = find_files(self.settings.similarity or [])
        names = [path.name.partition(".")[0] for path in paths]
        if len(set(names)) < len(names):
            shared = os.path.commonpath([path.absolute() for path in paths])
            names = [str(path.absolute().relative_to(shared)) for path in paths]
        self.ratings = {name: _read(read_ratings, path, encoding) for name, path in zip(names, paths, strict=True)}

    def score(
        self, vectors: Vectors, validation: bool = False, mark: Marker = mark_on_cpu
    ) -> tuple[dict[str, float | None], list[SectionScore]]:
        """The headline scores, and analogies by section. Validation asks every fifth question, and no ratings."""
        questions = {name: asked[:: 5 if validation else 1] for name, asked in self.questions.items()}
        sections = score_analogies(
            vectors, questions, self.settings.analogy_candidates, self.settings.analogy_method, mark
        )
        scores = analogy_metrics(sections) if sections else {}
        for name, pairs in {} if validation else self.ratings.items():
            scores |= {f"similarity_{key}/{name}": value for key, value in score_ratings(vectors, pairs).items()}
        return scores, sections


def _read(reader: Callable[[Path, str], Any], path: Path, encoding: str) -> Any:
    """`encoding` is that of the corpus or the vectors. A test set that is valid UTF-8 comes from elsewhere."""
    try:
        return reader(path, "utf-8")
    except WordlabError:
        return reader(path, encoding)


def download(url: str, sha256: str) -> Path:
    """Fetches a file into the cache the first time it is wanted."""

    def fetch(folder: Path) -> None:
        from urllib.request import urlopen

        try:
            with urlopen(url, timeout=60) as response:
                content = response.read()
        except OSError as error:
            raise WordlabError(f"{url} cannot be downloaded: {error}. Fetch it yourself and name the file.") from None
        if hashlib.sha256(content).hexdigest() != sha256:
            raise WordlabError(f"{url} is not the expected file: its checksum differs.")
        (folder / "download.txt").write_bytes(content)

    return cached("downloads", sha256, fetch) / "download.txt"
