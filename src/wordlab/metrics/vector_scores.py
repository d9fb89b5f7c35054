"""The intrinsic scores of word vectors, and the sets they are taken on."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

from wordlab.errors import WordlabError, suggest
from wordlab.sample.corpus import analogy_lines
from wordlab.storage import cached
from wordlab.text.files import find_files
from wordlab.vectors import Vectors
from wordlab.vectors.analogies import (
    CANDIDATES,
    Questions,
    SectionScore,
    analogy_metrics,
    parse_questions,
    read_questions,
    score_analogies,
)
from wordlab.vectors.ratings import read_ratings, score_ratings
from wordlab.vectors.vectors import Method

GOOGLE_URL = (
    "https://raw.githubusercontent.com/tmikolov/word2vec/20c129af10659f7c50e86e3be406df663beff438/questions-words.txt"
)
GOOGLE_SHA256 = "8c29b3332afc46f3fb8be04cb5297bf96f39aa7131272dff57869b4485b22a36"
DEFAULTS: dict[str, Any] = {
    "analogies": "sample",
    "similarity": None,
    "analogy_method": "3cosadd",
    "analogy_candidates": CANDIDATES,
    "encoding": "utf-8",
}
"""The settings of the corpus module that say how vectors are scored."""


class VectorTests:
    """Reads the test sets at once, so that a fault in one shows before any training.

    Args:
        settings: Any of those in DEFAULTS. Others are passed over.
    """

    def __init__(self, settings: Mapping[str, Any]) -> None:
        analogies, similarity, self.method, self.candidates, encoding = (
            settings.get(key, default) for key, default in DEFAULTS.items()
        )
        self.questions: Questions = {}
        if analogies == "sample":
            self.questions = parse_questions(analogy_lines(), "the sample")
        elif analogies == "google":
            self.questions = read_questions(download(GOOGLE_URL, GOOGLE_SHA256))
        elif analogies:
            for path in find_files(analogies):
                for section, asked in _read(read_questions, path, encoding).items():
                    self.questions.setdefault(section, []).extend(asked)
        paths = find_files(similarity or [])
        names = [path.name.partition(".")[0] for path in paths]
        if len(set(names)) < len(names):
            shared = os.path.commonpath([path.absolute() for path in paths])
            names = [str(path.absolute().relative_to(shared)) for path in paths]
        self.ratings = {name: _read(read_ratings, path, encoding) for name, path in zip(names, paths, strict=True)}

    def score(self, vectors: Vectors, validation: bool = False) -> tuple[dict[str, float | None], list[SectionScore]]:
        """The headline scores, and analogies by section. Validation asks every fifth question, and no ratings."""
        questions = {name: asked[:: 5 if validation else 1] for name, asked in self.questions.items()}
        sections = score_analogies(vectors, questions, self.candidates, self.method)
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


def evaluate_vectors(
    load: Callable[[str], Vectors], stored: Mapping[str, Any], given: Mapping[str, str]
) -> dict[str, Any]:
    """`wordlab evaluate` for word vectors.

    Args:
        load: Gives the vectors, from the encoding of their file.
        stored: The data settings of their run, if they come from one.
        given: The user's overrides, as they were typed. If they name test sets, only those are scored.
    """
    chosen = {key.removeprefix("data."): _parse(key, text) for key, text in given.items()}
    if "analogies" in chosen or "similarity" in chosen:
        chosen = {"analogies": None, "similarity": None} | chosen
    settings = DEFAULTS | dict(stored) | chosen
    scores, sections = VectorTests(settings).score(load(settings["encoding"]))
    for section in sections:
        scores[f"analogy_accuracy/{section.section}"] = section.accuracy
        scores[f"analogy_coverage/{section.section}"] = section.answered / section.questions
    return {f"test/{key}": value for key, value in scores.items()}


def _parse(key: str, text: str) -> Any:
    if key not in (keys := [f"data.{name}" for name in DEFAULTS]):
        raise WordlabError(f"{key} has no part in scoring word vectors. {suggest(key, keys)}")
    if key == "data.analogy_method" and text not in get_args(Method):
        raise WordlabError(f"{key} cannot be '{text}'. {suggest(text, get_args(Method))}")
    if key == "data.analogy_candidates":
        if not text.isdecimal() or not int(text):
            raise WordlabError(f"{key} cannot be {text}. It should be a whole number above 0.")
        return int(text)
    if key in ("data.analogies", "data.similarity") and not os.path.exists(text):  # noqa: PTH110, any length of name
        if text.startswith("[") and text.endswith("]"):
            return [name.strip().strip("'\"") for name in text[1:-1].split(",") if name.strip()]
        return None if text in ("", "null") else text.strip("'\"")
    return text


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
