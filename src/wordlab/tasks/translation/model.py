"""What a translator implements. Training, scoring and search come with it."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

from annotated_types import Le
from torch import Tensor

from wordlab.nn.output import OutputLayer
from wordlab.nn.search import State
from wordlab.settings import Fraction, NonNegativeFloat, PositiveInt
from wordlab.tasks.model import Model
from wordlab.text.lexicon import Lexicon

if TYPE_CHECKING:
    from wordlab.tasks.translation.predictor import Translator

MAX_BEAM, MAX_PENALTY = 1000, 10


class Decoded(NamedTuple):
    """(batch, time, dim) features for the output layer, the state after them, and any attention weights."""

    features: Tensor
    state: State
    attention: Tensor | None = None


class TranslationModel(Model):
    """A subclass defines `encode` and `decode`, and sets `output`.

    Args:
        smoothing: Label smoothing of the training loss. Perplexity is always that of the plain likelihood.
        beam: Hypotheses kept by the search, in validation, testing and translating. 1 is greedy search.
        length_penalty: The search ranks by log-probability / length ** length_penalty.
    """

    task = "translation"
    other_rates: ClassVar[dict[str, float]] = {"sgd": 1.0}
    scoring_settings = ("beam", "length_penalty")
    defaults: ClassVar[dict[str, Any]] = {
        "data": "parallel",
        "optimizer": "adamw",
        "optimizer.lr": 4e-3,
        "optimizer.betas": [0.9, 0.98],
        "optimizer.weight_decay": 0.3,
        "schedule": "linear",
        "schedule.warmup": 0.06,
        "trainer.max_epochs": None,
        "trainer.gradient_clip_val": 1.0,
        "trainer.precision": "auto",
    }

    output: OutputLayer
    shared_state = 0
    """How many tensors at the end of the state a search keeps once for each sentence. See `beam_search`."""

    def __init__(
        self,
        source: Lexicon,
        target: Lexicon,
        *,
        smoothing: Fraction = 0.15,
        beam: Annotated[PositiveInt, Le(MAX_BEAM)] = 5,
        length_penalty: Annotated[NonNegativeFloat, Le(MAX_PENALTY)] = 1.0,
    ) -> None:
        super().__init__()
        self.source, self.target = source, target
        self.smoothing, self.beam, self.length_penalty = smoothing, beam, length_penalty

    def encode(self, source: Tensor, lengths: Tensor) -> State:
        """(batch, source) padded ids, END included, and (batch,) lengths -> the decoder's first state."""
        raise NotImplementedError

    def decode(self, previous: Tensor, state: State) -> Decoded:
        """Reads (batch, time) target ids: a whole sentence in training, one id at a time in search.

        The features at each position predict the next id, and must not depend on later ids.
        """
        raise NotImplementedError

    def predictor(self) -> "Translator":
        from wordlab.tasks.translation.predictor import Translator

        return Translator(self.eval())
