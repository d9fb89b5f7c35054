"""Answering any number of texts in constant memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from wordlab.errors import WordlabError

Answer = TypeVar("Answer")

MOST_TEXTS, MOST_CHARACTERS = 1 << 14, 1 << 20


def in_batches(texts: Iterable[str], size: int = MOST_TEXTS) -> Iterator[list[str]]:
    """Lists of `size` texts, or of fewer if they are long."""
    batch: list[str] = []
    characters = 0
    for text in texts:
        if not isinstance(text, str):
            raise WordlabError(f"Each text must be a string, and {text!r:.50} is not.")
        batch.append(text)
        characters += len(text)
        if len(batch) == size or characters >= MOST_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def answer_each(texts: str | Iterable[str], answer: Callable[[list[str]], list[Answer]], size: int = MOST_TEXTS) -> Any:
    """One answer for a string, a list for a collection, and a lazy iterator for an iterator such as an open file."""
    if isinstance(texts, str):
        return answer([texts])[0]
    answers = chain.from_iterable(map(answer, in_batches(texts, size)))
    return answers if isinstance(texts, Iterator) else list(answers)
