"""Scoring and writing text with a trained language model."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import torch
from numpy.typing import NDArray

from wordlab.data.lengths import batches_by_length, padded_places, unflatten
from wordlab.errors import WordlabError
from wordlab.tasks.language_modeling.gradient_flow import Flow, gradient_flow
from wordlab.tasks.language_modeling.sampling import sample
from wordlab.tasks.language_modeling.streams import SCORED_CHUNK
from wordlab.tasks.language_modeling.symbols import LINE_END_WORD, UNKNOWN_WORD
from wordlab.text.batching import answer_each
from wordlab.text.token_types import tokenize_all

if TYPE_CHECKING:
    from wordlab.tasks.language_modeling.model import LanguageModel

BATCH_TOKENS = 2048
SPACE_AT_PUNCTUATION = re.compile(r" (?=[.,;:!?)\]%]|'s\b)|(?<=[(\[]) ")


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
    def score(self, lines: Iterator[str]) -> Iterator[LineScore]: ...  # type: ignore[overload-overlap]
    @overload
    def score(self, lines: Iterable[str]) -> list[LineScore]: ...
    def score(self, lines: str | Iterable[str]) -> Any:
        """Scores one line, or each of many. Every line starts afresh. An iterator is answered lazily."""
        return answer_each(lines, self._score)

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
        lines = [self._symbols(self.symbols.vocab.tokenizer(line)) for line in prompt.split("\n")]
        # Each line goes after a line end, and the last is left open.
        opened = np.concatenate([np.append(self.symbols.line_end, line) for line in lines])
        ids = torch.as_tensor(opened[None], device=self.model.device)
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

    def _symbols(self, words: list[str]) -> NDArray[np.int64]:
        return self.symbols.convert(self.symbols.vocab.ids(words)).numpy()

    def _score(self, lines: list[str]) -> list[LineScore]:
        texts = tokenize_all(lines, self.symbols.vocab.tokenizer)
        # The lines are laid end to end, each closed by one more type.
        types = np.array([*texts.types, LINE_END_WORD], object)
        numbers, lengths = np.insert(texts.numbers, texts.lengths.cumsum(), -1), texts.lengths + 1
        symbols = np.append(self._symbols(texts.types), self.symbols.line_end)
        surprisals = self._surprisals(symbols[numbers], lengths)
        # The model predicts only that some unknown word comes. With all of that probability, gibberish would
        # outrank real text, so it is shared among as many words as the vocabulary has.
        strange = ((symbols == self.symbols.unknown) & (types != UNKNOWN_WORD))[numbers]
        surprisals[strange] += math.log(len(self.symbols))
        tokens, starts = types[numbers], lengths.cumsum() - lengths
        totals = np.add.reduceat(surprisals, starts)
        with np.errstate(over="ignore"):
            perplexities = np.exp(totals / lengths)
        unknown = unflatten(tokens[strange], np.add.reduceat(strange, starts, dtype=np.int64))
        by_token = unflatten(tokens, lengths), unflatten(surprisals, lengths)
        return list(map(LineScore, (-totals).tolist(), perplexities.tolist(), *by_token, unknown))

    @torch.no_grad()
    def _surprisals(self, symbols: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.float64]:
        """That of each symbol of some lines, which are laid end to end."""
        starts, surprisals = lengths.cumsum() - lengths, np.empty(len(symbols))
        for rows in batches_by_length(lengths, BATCH_TOKENS):
            places = padded_places(starts[rows], lengths[rows])
            # The padding repeats the line end, so rolling the rows puts one before each first word.
            targets = torch.as_tensor(symbols[places], device=self.model.device)
            state, chunks = None, []
            for pair in zip(targets.roll(1, 1).split(SCORED_CHUNK, 1), targets.split(SCORED_CHUNK, 1), strict=True):
                log_probs, state = self.model.score(*pair, state)
                chunks.append(log_probs)
            real = np.arange(places.shape[1]) < lengths[rows, None]
            surprisals[places[real]] = 0.0 - torch.cat(chunks, 1).cpu().numpy()[real]
        return surprisals


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise WordlabError(message)
