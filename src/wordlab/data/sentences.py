"""Text that is held in memory, as in a notebook."""

from collections.abc import Iterable, Iterator, Sequence

from wordlab.errors import WordlabError
from wordlab.storage import cached_text

Sentences = Iterable[str | Sequence[str]]


def cache_sentences(sentences: Sentences) -> tuple[str, bool]:
    """The path of a file that holds strings or lists of tokens, one on each line. Also whether any were lists."""
    if isinstance(sentences, str):
        raise WordlabError("Sentences are a list of strings, not one string.")
    tokenised = False

    def lines() -> Iterator[str]:
        nonlocal tokenised
        for sentence in sentences:
            if isinstance(sentence, str):
                yield sentence.removesuffix("\n")
                continue
            if not isinstance(sentence, Iterable) or not all(isinstance(token, str) for token in sentence):
                raise WordlabError(f"A sentence is a string or a list of strings, not {sentence!r}.")
            if spaced := [token for token in sentence if len(token.split()) > 1]:
                raise WordlabError(f"The token '{spaced[0]}' holds a space. Join its words with an underscore.")
            tokenised = True
            yield " ".join(sentence)

    return cached_text("sentences.txt", lines()), tokenised
