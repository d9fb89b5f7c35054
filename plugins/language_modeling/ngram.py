"""Counted n-gram models."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from wordlab.data.ngram_counts import count_ngrams
from wordlab.errors import WordlabError
from wordlab.registry import register
from wordlab.settings import PositiveFloat, PositiveInt
from wordlab.tasks.language_modeling.model import LanguageModel, State
from wordlab.text.vocabulary import Vocabulary

Counts = NDArray[np.int64]

# In place of a context's number: one that training never met, and one that starts before its line does.
UNSEEN, CUT_OFF = -1, -2
DEFAULT_K = 0.01


class Table(nn.Module):
    """The n-grams of one length: p(word | context) = share + backoff * p(word | a shorter context).

    An n-gram's number is its place in `keys`, and its key is its context's number * symbols + its word.
    """

    keys: Tensor  # sorted
    shares: Tensor  # one for each key
    backoffs: Tensor  # one for each context, that is, each key of the table below

    def __init__(self, symbols: int) -> None:
        super().__init__()
        self.symbols = symbols
        self.register_buffer("keys", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("shares", torch.zeros(0))
        self.register_buffer("backoffs", torch.zeros(0))
        self.register_load_state_dict_pre_hook(_adopt)

    def find(self, contexts: Tensor, words: Tensor) -> Tensor:
        """The number of each n-gram, or UNSEEN, or CUT_OFF if its context is."""
        keys = contexts * self.symbols + words
        missing = contexts.clamp(max=UNSEEN).expand_as(keys)
        if not len(self.keys):
            return missing
        places = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        return torch.where(self.keys[places] == keys, places, missing)

    def interpolate(self, contexts: Tensor, words: Tensor | None, shorter: Tensor) -> Tensor:
        """The probability of each word after its context. With no words, that of all after (batch, 1) contexts."""
        if not len(self.keys):
            return shorter
        if words is None:
            share = self._all_shares(contexts)
        else:
            found = self.find(contexts, words)
            share = torch.where(found >= 0, self.shares[found.clamp(min=0)], 0)
        return share + torch.where(contexts >= 0, self.backoffs[contexts.clamp(min=0)], 1) * shorter

    def _all_shares(self, contexts: Tensor) -> Tensor:
        """A context's n-grams lie side by side, so two searches do for the whole vocabulary."""
        shares = self.shares.new_zeros(len(contexts), self.symbols)
        bounds = torch.searchsorted(self.keys, torch.cat([contexts, contexts + 1], 1) * self.symbols)
        for row, (start, stop) in zip(shares, bounds.tolist(), strict=True):
            row[self.keys[start:stop] % self.symbols] = self.shares[start:stop]
        return shares


def _adopt(table: Table, stored: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A table's size is known only from counting, so it adopts the tensors being loaded."""
    for name, buffer in list(table.named_buffers()):
        setattr(table, name, stored.get(prefix + name, buffer))


@register("ngram")
class NGram(LanguageModel):
    """Predicts a word from how often it followed the words before it in the same line.

    Args:
        order: How many words an n-gram has, the predicted one included.
        smoothing: "kneser_ney" is interpolated and modified (Chen and Goodman, 1998). "add_k" adds `k` to
            every count. "none" is maximum likelihood, from the longest context that training met.
        k: What add-k smoothing adds.
    """

    closed_form = True

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        order: PositiveInt = 5,
        smoothing: Literal["kneser_ney", "add_k", "none"] = "kneser_ney",
        k: PositiveFloat = DEFAULT_K,
    ) -> None:
        super().__init__(vocab)
        self.order, self.smoothing, self.k = order, smoothing, k
        self.tables: Any = nn.ModuleList(Table(len(self.symbols)) for _ in range(order))

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings["k"] != DEFAULT_K and settings["smoothing"] != "add_k":
            raise WordlabError("model.k belongs to add-k smoothing. Add model.smoothing=add_k.")

    def learn(self, data: Any, fit: Callable[..., None]) -> None:
        text, size = data.tokens("train"), len(self.symbols)
        grams = count_ngrams(
            lambda span: self.symbols.convert(text[span]).numpy(), len(text), size, self.symbols.line_end, self.order
        )
        for table in reversed(self.tables):  # Longest first, so that each length's counts are dropped in turn.
            own = grams.pop()
            contexts = len(grams[-1].keys) if grams else 1
            if grams and self.smoothing == "kneser_ney":
                # A shorter n-gram counts once for each word seen before it. At a line's start there is none.
                preceded = np.bincount(own.suffixes, minlength=contexts)
                np.copyto(grams[-1].counts, preceded, where=preceded > 0)
            shares, backoffs = self._estimate(own.keys // size, own.counts, contexts)
            table.keys = torch.from_numpy(own.keys)
            table.shares, table.backoffs = torch.from_numpy(shares).float(), torch.from_numpy(backoffs).float()

    def score(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        contexts, state = self._contexts(tokens, state)
        return self._log_probs(contexts, targets), state

    def next_log_probs(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        contexts, state = self._contexts(tokens, state)
        return self._log_probs([context[:, -1:] for context in contexts], None), state

    def _estimate(self, context: Counts, counts: Counts, contexts: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each n-gram's share, and each context's backoff: the part of its total that no n-gram keeps."""
        kept = counts - discounts(counts)[counts.clip(max=3)] if self.smoothing == "kneser_ney" else counts
        added = self.k * len(self.symbols) if self.smoothing == "add_k" else 0
        totals = np.bincount(context, counts, contexts) + added
        spare = np.bincount(context, counts - kept, contexts) + added
        return kept / totals[context], np.divide(spare, totals, out=np.ones(contexts), where=totals > 0)

    def _contexts(self, tokens: Tensor, state: State) -> tuple[list[Tensor], State]:
        """For each table, the (batch, time) numbers of the contexts that end at the tokens."""
        text = tokens if state is None else torch.cat([state, tokens], 1)
        contexts = [torch.zeros_like(text), text.contiguous()]
        for table in self.tables[1:-1]:
            longer = table.find(pad(contexts[-1], (1, -1), value=CUT_OFF), text)
            contexts.append(longer.masked_fill(text == self.symbols.line_end, CUT_OFF))
        return [context[:, -tokens.shape[1] :] for context in contexts], text[:, -len(self.tables) :]

    def _log_probs(self, contexts: list[Tensor], words: Tensor | None) -> Tensor:
        probs = uniform = torch.full(contexts[0].shape, 1 / len(self.symbols), device=contexts[0].device)
        for table, context in zip(self.tables, contexts, strict=False):
            # Add-k does not interpolate: only the longest context that fits in the line counts.
            shorter = uniform if self.smoothing == "add_k" else probs
            probs = torch.where(context == CUT_OFF, probs, table.interpolate(context, words, shorter))
        return probs.log()


def discounts(counts: Counts) -> NDArray[np.float64]:
    """What modified Kneser-Ney takes from a count of 0, 1, 2, and 3 or more."""
    having = np.bincount(counts.clip(max=5), minlength=6)[1:5]
    if having.all():
        ratio = having[0] / (having[0] + 2 * having[1])
        estimates = np.arange(1, 4) - np.arange(2, 5) * ratio * having[1:] / having[:-1]
        if (estimates > 0).all():
            return np.append(0, estimates)
    return np.array([0, 0.5, 1, 1.5])  # Small or artificial text gives no usable estimate.
