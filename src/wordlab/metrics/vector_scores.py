"""The intrinsic scores of word vectors, and the sets they are taken on."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from wordlab.errors import WordlabError
from wordlab.sample.corpus import analogy_lines
from wordlab.storage import cached
from wordlab.text.files import find_files
from wordlab.vectors import Vectors
from wordlab.vectors.analogies import (
    Questions,
    SectionScore,
    analogy_metrics,
    parse_questions,
    read_questions,
    score_analogies,
)

GOOGLE_URL = (
    "https://raw.githubusercontent.com/tmikolov/word2vec/20c129af10659f7c50e86e3be406df663beff438/questions-words.txt"
)
GOOGLE_SHA256 = "8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36"


class VectorTests:
    """Reads the test sets at once, so that a fault in one shows before any training.

    Args:
        analogies: "sample", "google", files of questions, or None.
    """

    def __init__(self, analogies: str | Sequence[str] | None, encoding: str = "utf-8") -> None:
        self.questions: Questions = {}
        if analogies == "sample":
            self.questions = parse_questions(analogy_lines(), "the sample")
        elif analogies == "google":
            self.questions = read_questions(download(GOOGLE_URL, GOOGLE_SHA256))
        elif analogies:
            for path in find_files(analogies):
                for section, asked in read_questions(path, encoding).items():
                    self.questions.setdefault(section, []).extend(asked)

    def score(self, vectors: Vectors, validation: bool = False) -> tuple[dict[str, float | None], list[SectionScore]]:
        """The headline scores, and analogies by section. Validation asks every fifth question."""
        step = 5 if validation else 1
        sections = score_analogies(vectors, {name: asked[::step] for name, asked in self.questions.items()})
        return analogy_metrics(sections) if sections else {}, sections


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
