"""Scoring and writing text with a trained language model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from wordlab.data.lengths import batches_by_length
from wordlab.errors import WordlabError
from wordlab.tasks.language_modeling.gradient_flow import Flow, gradient_flow
from wordlab.tasks.language_modeling.sampling import sample
from wordlab.tasks.language_modeling.streams import SCORED_CHUNK
from wordlab.tasks.language_modeling.symbols import LINE_END_WORD, UNKNOWN_WORD
from wordlab.text.vocabulary import LINE_END

if TYPE_CHECKING:
    from wordlab.tasks.language_modeling.model import LanguageModel

BATCH_TOKENS = 2048
SPACE_AT_PUNCTUATION = re.compile(r" (?=[.,;:!?)\]%]|'s\b)|(?<=[(\[]) ")
LARGEST_EXPONENT = 709  # math.exp overflows beyond this.


@dataclass(frozen=True)
class LineScore:
    """How likely one line is. Logarithms are natural.

    Attributes:
        log_probability: That of the whole line, its end included.
        perplexity: exp of the mean surprisal.
        tokens: The line's tokens, then `<eos>`.
        surprisals: Minus the log-probability of each token.
        unknown: The tokens that are not in the vocabulary.
    """

    log_probability: float
    perplexity: float
    tokens: list[str]
    surprisals: list[float]
    unknown: list[str]


class LanguagePredictor:
    """What `wordlab.load` returns for a language model."""

    def __init__(self, model: "LanguageModel") -> None:
        self.model = model.eval()
        self.symbols = model.symbols

    @overload
    def score(self, lines: str) -> LineScore: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, lines: Sequence[str]) -> list[LineScore]: ...
    def score(self, lines: str | Sequence[str]) -> LineScore | list[LineScore]:
        """Scores one line, or each of many. Every line starts afresh, so none affects another."""
        if isinstance(lines, str):
            return self.score([lines])[0]
        tokens = [self.symbols.vocab.tokenizer(line) for line in lines]
        targets = [self._encode(words) for words in tokens]
        scores: dict[int, LineScore] = {}
        for batch in batches_by_length(np.array([len(ids) for ids in targets]), BATCH_TOKENS):
            surprisals = self._surprisals([targets[at] for at in batch])
            for at, row in zip(batch.tolist(), surprisals, strict=True):
                scores[at] = self._line_score(tokens[at], row)
        return [scores[at] for at in range(len(targets))]

    def generate(
        self,
        prompt: str = "",
        length: int = 50,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> str:
        """The prompt and `length` more tokens, with spaces between words and a newline for a line end.

        Args:
            prompt: The start of the text.
            length: How many tokens are drawn.
            temperature: Divides the log-probabilities. 0 always takes the likeliest word.
            top_k: Draws only from this many likeliest words.
            top_p: Draws only from the fewest words that hold this share of the probability.
            seed: Makes the text repeatable.
        """
        _require(length >= 1, "The length must be at least 1.")
        _require(0 <= temperature < math.inf, "The temperature must be 0 or more.")
        _require(top_k is None or top_k >= 1, "Top-k must be at least 1.")
        _require(0 < top_p <= 1, "Top-p must be above 0, and 1 at most.")
        generator = torch.Generator()
        generator.manual_seed(generator.seed() if seed is None else seed % 2**64)
        lines = [self.symbols.vocab.tokenizer(line) for line in prompt.split("\n")]
        # Each line goes after a line end, and the last is left open.
        ids = torch.cat([self._encode(words) for words in lines]).roll(1)[None].to(self._device)
        drawn = sample(self.model, ids, length, generator, temperature, top_k, top_p)[0].tolist()
        words = ["\n" if symbol == self.symbols.line_end else self.symbols.names[symbol] for symbol in drawn]
        added = " ".join(["", *words])
        if self.symbols.vocab.tokenizer.kind == "unicode":  # It was the tokenizer that set the punctuation apart.
            added = SPACE_AT_PUNCTUATION.sub("", added)
        return "\n".join(line.strip(" ") for line in (prompt + added).split("\n"))

    def use_cache(self, tokens: int) -> None:
        """From now on, mixes in a neural cache of this many tokens of the line so far. 0 turns it off."""
        cache = getattr(self.model, "cache", None)
        if cache is None:
            raise WordlabError(f"The cache needs a neural model, and {self.model.name} is none.")
        _require(tokens >= 0, "The cache's size must be 0 or more.")
        cache.window = tokens

    def gradient_flow(self, distance: int = 50) -> list[Flow]:
        """The norm of dh_t/dh_k up to this distance, for each recurrent layer."""
        return gradient_flow(self.model, distance)

    @property
    def _device(self) -> torch.device:
        return next(iter(self.model.state_dict().values())).device

    def _encode(self, words: list[str]) -> Tensor:
        return self.symbols.convert(np.append(self.symbols.vocab.ids(words), np.int32(LINE_END)))

    @torch.no_grad()
    def _surprisals(self, lines: list[Tensor]) -> list[list[float]]:
        # Padding with line ends also puts one before each line's first word, once the rows are rolled.
        targets = pad_sequence(lines, batch_first=True, padding_value=self.symbols.line_end).to(self._device)
        tokens = targets.roll(1, dims=1)
        state, chunks = None, []
        for start in range(0, targets.shape[1], SCORED_CHUNK):
            span = slice(start, start + SCORED_CHUNK)
            log_probs, state = self.model.score(tokens[:, span], targets[:, span], state)
            chunks.append(log_probs)
        return (0.0 - torch.cat(chunks, 1)).tolist()

    def _line_score(self, words: list[str], padded: list[float]) -> LineScore:
        surprisals, unknown = padded[: len(words) + 1], []
        for at, word in enumerate(words):
            if word not in self.symbols.vocab and word != UNKNOWN_WORD:
                # The model predicts only that some unknown word comes. With all of that probability, gibberish
                # would outrank real text, so it is shared among as many words as the vocabulary has.
                surprisals[at] += math.log(len(self.symbols))
                unknown.append(word)
        total = math.fsum(surprisals)
        mean = total / len(surprisals)
        perplexity = math.exp(mean) if mean < LARGEST_EXPONENT else math.inf
        return LineScore(-total, perplexity, [*words, LINE_END_WORD], surprisals, unknown)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise WordlabError(message)
