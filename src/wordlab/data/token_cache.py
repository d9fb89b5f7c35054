"""Text turned into numbers once, and kept on disk."""

from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordlab.data.stored_ids import StoredIds
from wordlab.errors import WordlabError
from wordlab.storage import cached, read_json, write_json
from wordlab.text.files import format_suffix
from wordlab.text.running import running_text
from wordlab.text.tables import Column
from wordlab.text.token_types import MARK, stretches
from wordlab.text.tokenizer import Tokenizer
from wordlab.text.vocabulary import LINE_END

BLOCK = 1 << 22
"""Characters of text that are held in memory at a time."""
_REMEMBERED = 2_000_000


class TokenizedText(NamedTuple):
    ids: StoredIds  # an index into `words` for each token, and LINE_END after each line
    words: list[str]  # every distinct token, however rare, in order of first use


def tokenize(sources: dict[str | Path, str], tokenizer: Tokenizer, encoding: str, column: Column) -> TokenizedText:
    """The tokens of some files or datasets, each given with the hash of its content."""

    def build(folder: Path) -> None:
        import pyarrow

        numbering = _Numbering(tokenizer)
        blocks = _blocks(text for source in sources for text in running_text(source, encoding, column, BLOCK))
        with (folder / "ids").open("wb") as file, ThreadPoolExecutor(1) as splitter:
            # The next block is split while this one is numbered.
            for split, _ in pairwise(chain((splitter.submit(_split, block) for block in blocks), [None])):
                file.write(numbering(*split.result()).data)  # type: ignore[union-attr]
            splitter.submit(pyarrow.default_memory_pool().release_unused)
        write_json(folder / "words.json", list(numbering.words), indent=None)

    contents = [
        (format_suffix(source) if isinstance(source, Path) else "", digest) for source, digest in sources.items()
    ]
    folder = cached("tokens", [contents, asdict(tokenizer), encoding, column], build)
    words = read_json(folder / "words.json")
    if not words:
        raise WordlabError(f"There is no text in {', '.join(map(str, sources))}.")
    return TokenizedText(StoredIds(folder / "ids"), words)


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    """Joins short texts, so that many small files or rows cost no more than one long file."""
    waiting, size = [], 0
    for text in texts:
        waiting.append(text)
        size += len(text)
        if size > BLOCK // 2:
            yield "".join(waiting)
            waiting, size = [], 0
    yield "".join(waiting)


class _Numbering(dict[bytes, int]):
    """Gives each token a number.

    Arrow splits a block at white space and finds the distinct pieces, such as "Paris," and "the".
    The tokenizer runs only on pieces that it has not met, which in real text are few.
    The dictionary maps a piece to its place in `ends`, which says where its ids end in `ids`.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.words: dict[str, int] = {}
        self._forget()

    def _forget(self) -> None:
        self.clear()
        self[MARK.encode()] = 1
        self.ids, self.ends = array("i", [LINE_END]), array("i", [0, 1])

    def __missing__(self, piece: bytes) -> int:
        self.ids.extend([self.words.setdefault(word, len(self.words)) for word in self.tokenizer(piece.decode())])
        self.ends.append(len(self.ids))
        self[piece] = len(self.ends) - 1
        return self[piece]

    def __call__(self, pieces: list[bytes], order: NDArray[np.int32]) -> NDArray[np.int32]:
        if len(self.ids) > _REMEMBERED:
            self._forget()
        places = np.fromiter(map(self.__getitem__, pieces), np.intp, len(pieces))
        ids, ends = np.frombuffer(self.ids, np.int32), np.frombuffer(self.ends, np.int32)
        starts = ends[places - 1]
        return stretches(ids, starts.take(order), (ends[places] - starts).take(order))


def _split(text: str) -> tuple[list[bytes], NDArray[np.int32]]:
    """The distinct pieces between white space, and the text as indices into them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # Buffers go in and out because pa.array() and to_numpy() would import pandas.
    data = text.replace("\n", f" {MARK} ").encode(errors="replace")
    bounds = pa.py_buffer(np.array([0, len(data)], np.int32))
    whole = pa.StringArray.from_buffers(1, bounds, pa.py_buffer(data))
    encoded = pc.ascii_split_whitespace(whole).values.dictionary_encode()
    order = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))
    return encoded.dictionary.view(pa.binary()).to_pylist(), order
