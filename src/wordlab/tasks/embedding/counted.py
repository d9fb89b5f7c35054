"""What GloVe, SVD and plugins like them share: they learn from the co-occurrence matrix."""

from typing import Literal

from wordlab.data.cooccurrence import Cooccurrences, Counting
from wordlab.data.token_stream import TokenStream
from wordlab.errors import WordlabError
from wordlab.settings import NonNegativeInt, PositiveFloat, PositiveInt
from wordlab.tasks.embedding.model import EmbeddingModel
from wordlab.text.vocabulary import Vocabulary


class CountModel(EmbeddingModel):
    """A subclass gets the matrix of a text from `self.count(tokens)`.

    Args:
        window: How many words on each side count as context. Rare words are removed first.
        side: Whether the context lies on both sides of a word, or only on its left.
        weighting: Whether a context word counts 1, or 1 / its distance.
        max_count: Larger counts are cut down to this.
        skip_frequent: So many of the most frequent words are not counted as context.
        memory_mb: The most memory that counting takes, whatever the size of the corpus. The counts go to disk.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        window: PositiveInt = 5,
        side: Literal["both", "left"] = "both",
        weighting: Literal["flat", "distance"] = "distance",
        max_count: PositiveFloat | None = None,
        skip_frequent: NonNegativeInt = 0,
        memory_mb: PositiveInt = 1024,
    ) -> None:
        super().__init__(vocab)
        self.counting = Counting(window, side, weighting, max_count, skip_frequent, memory_mb)

    def count(self, tokens: TokenStream) -> Cooccurrences:
        counts = Cooccurrences(tokens, self.counting)
        if not len(counts):
            raise WordlabError(
                "No word of the vocabulary stands near another, so there is nothing to count. "
                "Windows stop at a line's end. Check data.min_count and model.skip_frequent too."
            )
        return counts
