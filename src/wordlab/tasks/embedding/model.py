"""The interface of models that learn word vectors."""

from typing import TYPE_CHECKING, Any, Protocol

from torch import Tensor

from wordlab.tasks.model import Model
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors

if TYPE_CHECKING:
    from wordlab.data.batches import Batches
    from wordlab.data.token_stream import TokenStream


class Kernel(Protocol):
    """A fused step that does what `loss`, autograd and one optimizer would, in place on the weights."""

    optimizer: str

    def batches(self, tokens: "TokenStream", size: int | None) -> "Batches":
        """Lightning's steps. Each is a large piece of work."""

    def prepare(self) -> None:
        """Takes over the model's weights, and compiles."""

    def step(self, batch: Any, rate: float, threads: int) -> tuple[float, int]:
        """Trains on one batch. Returns the mean loss, or inf if it has diverged, and the number of tokens."""


class EmbeddingModel(Model):
    """Learns a vector for each word of a corpus."""

    task = "embedding"
    defaults = {"data": "corpus", "data.lowercase": True, "data.min_count": 5, "trainer.max_epochs": 5}

    def __init__(self, vocab: Vocabulary) -> None:
        super().__init__()
        self.vocab = vocab

    def matrix(self) -> Tensor:
        """The word vectors, (words, dim)."""
        raise NotImplementedError

    def batches(self, tokens: "TokenStream", size: int) -> "Batches":
        """Batches for `loss`. Each has a field `tokens`: how much text it stands for."""
        raise NotImplementedError

    def loss(self, batch: Any) -> Tensor:
        """The loss of each prediction in the batch, (n,).

        Their sum is minimised, so that the learning rate is per prediction, as word2vec's is.
        """
        raise NotImplementedError

    def kernel(self) -> Kernel | None:
        """A faster way to minimise `loss`. It is not used for a subclass that changes the loss."""
        return None

    def word_vectors(self) -> Vectors:
        return Vectors(self.vocab, self.matrix().detach().float().cpu().numpy())

    def predictor(self) -> Vectors:
        return self.word_vectors()
