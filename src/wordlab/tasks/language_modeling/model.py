"""The interface of language models, and what the neural ones have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from wordlab.errors import WordlabError
from wordlab.nn.output import OutputLayer
from wordlab.nn.pointer import NeuralCache, Pointing
from wordlab.settings import Fraction, NonNegativeFloat, NonNegativeInt, PositiveInt
from wordlab.tasks.language_modeling.predictor import LanguagePredictor
from wordlab.tasks.language_modeling.symbols import Symbols
from wordlab.tasks.model import Model
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors

State = Any
"""What a model remembers of the text so far: tensors, or nested tuples of them. None at the start."""

DEFAULT_DIM = 200
CACHE_WEIGHT, CACHE_SHARPNESS = 0.1, 0.3


class LanguageModel(Model):
    """Gives each symbol a probability of coming next. Text is always read from a line end onwards."""

    task = "language_modeling"
    # Words seen once count as unknown, so that the model learns how often to expect an unknown word.
    defaults: ClassVar[dict[str, Any]] = {"data": "corpus", "data.holdout": 0.05, "data.min_count": 2}

    def __init__(self, vocab: Vocabulary) -> None:
        super().__init__()
        self.symbols = Symbols(vocab)

    def score(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        """(batch, time) tokens and the tokens after them -> the latter's log-probabilities, and the state."""
        raise NotImplementedError

    def next_log_probs(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """(batch, time) tokens -> (batch, symbols) log-probabilities after the last one, and the state."""
        raise NotImplementedError

    def predictor(self) -> LanguagePredictor:
        return LanguagePredictor(self)


class NeuralLanguageModel(LanguageModel):
    """Turns tokens into features for a softmax. A subclass defines `forward` and calls `add_output`.

    Args:
        dim: Size of a word vector. Default: that of `vectors`, or else 200.
        vectors: A run or a vector file that the word vectors start from.
        bptt: How many tokens of each stream a training step takes; gradients reach no further back.
        cache: When scoring, how many past tokens the neural cache holds (Grave et al., 2016). 0 is off.
        cache_weight: The cache's share of the probability.
        cache_sharpness: How strongly the cache prefers contexts like the present one.
    """

    defaults = {
        "data.batch_size": 20,
        "optimizer": "adamw",
        "optimizer.lr": 4e-3,
        "optimizer.weight_decay": 0.1,
        "schedule": "linear",
        "schedule.warmup": 0.02,
        "trainer.gradient_clip_val": 0.25,
        "trainer.precision": "auto",
        "patience": 3,
    }

    other_rates = {"sgd": 20.0}
    scoring_settings = ("cache", "cache_weight", "cache_sharpness")

    capturable: ClassVar[bool] = False
    """Whether a GPU may replay `loss` as a CUDA graph, which repeats only its tensor operations. Not inherited."""
    averaging_patience: int | None = None
    """If set, weights are averaged once validation is worse than it was over this many checks before."""

    def __init__(
        self,
        vocab: Vocabulary,
        *,
        dim: PositiveInt | None = None,
        vectors: Vectors | None = None,
        bptt: PositiveInt = 35,
        cache: NonNegativeInt = 0,
        cache_weight: Fraction = CACHE_WEIGHT,
        cache_sharpness: NonNegativeFloat = CACHE_SHARPNESS,
    ) -> None:
        super().__init__(vocab)
        if vectors and dim and dim != vectors.dim:
            raise WordlabError(f"model.dim is {dim}, but model.vectors has {vectors.dim} dimensions.")
        self.dim = vectors.dim if vectors else dim or DEFAULT_DIM
        self.bptt = bptt
        self.embedding = nn.Embedding(len(self.symbols), self.dim)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        if vectors:
            self._start_from(vectors)
        self.cache = NeuralCache(cache, cache_weight, cache_sharpness)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        tuned = (settings["cache_weight"], settings["cache_sharpness"]) != (CACHE_WEIGHT, CACHE_SHARPNESS)
        if tuned and not settings["cache"]:
            raise WordlabError("The cache is off, so its weight and sharpness do nothing. Add model.cache=2000.")

    def add_output(self, features: int, tied: bool) -> None:
        """Makes the softmax, starting at the words' frequencies. If tied, `features` must equal `dim`."""
        self.output = OutputLayer(features, len(self.symbols), tied=self.embedding if tied else None)
        counts = torch.tensor(self.symbols.vocab.counts)
        rest = (counts.sum() // 100).expand(len(self.symbols) - len(counts))  # A guess for the other symbols.
        log_counts = torch.cat([counts, rest]).clamp(min=1).log()
        self.output.bias.data.copy_(log_counts - log_counts.mean())

    def embed(self, tokens: Tensor) -> Tensor:
        """(batch, time) tokens -> (batch, time, dim) word vectors."""
        # A tied matrix gets a dense gradient from the softmax. A sparse one is added to that in place.
        sparse = tokens.is_cpu and self.output.weight is self.embedding.weight
        return embedding(tokens, self.embedding.weight, sparse=sparse)

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """(batch, time) tokens -> (batch, time, features), and the state to carry on."""
        raise NotImplementedError

    def loss(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        """The mean training loss, and the state for the next call."""
        features, state = self(tokens, state)
        return self.output.losses(features, targets).mean(), state

    def score(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        features, pointings, state = self._read(tokens, state)
        log_probs = self.output.score(features, targets)
        for pointing in pointings:
            log_probs = pointing.mix(log_probs, targets)
        return log_probs, state

    def next_log_probs(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        features, pointings, state = self._read(tokens, state)
        log_probs = self.output.log_probs(features[:, -1])
        for pointing in pointings:
            log_probs = pointing.mix_last(log_probs)
        return log_probs, state

    def pointers(self) -> Sequence[nn.Module]:
        """The modules that, each in turn, move some of the softmax's probability onto recent words."""
        return [self.cache] if self.cache.window else []

    def stored_parts(self) -> dict[str, Any]:
        # The weights hold what was taken from the vectors. One word's vector is enough to tell their size.
        if "vectors" in self.parts:
            first = self.embedding.weight[:1].numpy(force=True)
            return self.parts | {"vectors": Vectors(Vocabulary(self.symbols.names[:1]), first)}
        return self.parts

    def _read(self, tokens: Tensor, state: State) -> tuple[Tensor, list[Pointing], State]:
        pointers = self.pointers()
        inner, *pasts = state or [None] * (1 + len(pointers))
        features, inner = self(tokens, inner)
        results = [pointer(features, tokens, past) for pointer, past in zip(pointers, pasts, strict=True)]
        return features, [pointing for pointing, _ in results], (inner, *(past for _, past in results))

    @torch.no_grad()
    def _start_from(self, vectors: Vectors) -> None:
        """Copies the vectors of known words, scaled to the size of the random ones beside them."""
        matrix, known = map(torch.from_numpy, vectors.lookup(self.symbols.vocab.words))
        if not matrix.any():
            raise WordlabError("model.vectors has no vector for any word of the training text.")
        self.embedding.weight[: len(known)][known] = matrix[known] * (0.1 / matrix[known].square().mean().sqrt())
