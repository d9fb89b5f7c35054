"""The interface of models that learn word vectors."""

from typing import TYPE_CHECKING, Any, Protocol

from torch import Tensor
from torch.optim import Optimizer

from wordlab.errors import WordlabError
from wordlab.tasks.embedding.growth import Anchor, Rows
from wordlab.tasks.model import Model
from wordlab.text.vocabulary import Vocabulary
from wordlab.vectors import Vectors

if TYPE_CHECKING:
    from wordlab.data.batches import Batches
    from wordlab.data.token_stream import TokenStream


class Kernel(Protocol):
    """A fused step that does what `loss`, autograd and one optimizer would, in place on the weights."""

    optimizer: str

    @property
    def optimizer_settings(self) -> tuple[str, ...]:
        """Those that it implements, besides the learning rate."""

    def for_gpu(self) -> "Kernel | None":
        """The same step for weights on a CUDA device, if there is one for these settings."""

    def batches(self, tokens: "TokenStream", size: int | None) -> "Batches":
        """Lightning's steps. Each is a large piece of work."""

    def prepare(self, optimizer: Optimizer) -> None:
        """Takes over the model's weights and the optimizer's state, and compiles."""

    def step(self, batch: Any, rate: float, threads: int) -> tuple[Tensor, int]:
        """Trains on one batch. Returns the mean loss, or inf if it has diverged, and the number of tokens."""


class EmbeddingModel(Model):
    """Learns a vector for each word of a corpus."""

    task = "embedding"
    grows = True
    defaults = {"data": "corpus", "data.lowercase": True, "data.min_count": 5, "trainer.max_epochs": 5}

    def __init__(self, vocab: Vocabulary) -> None:
        super().__init__()
        self.vocab = vocab
        self.anchors: list[Anchor] = []

    def matrix(self) -> Tensor:
        """The word vectors, (words, dim)."""
        raise NotImplementedError

    def batches(self, tokens: "TokenStream", size: int) -> "Batches | None":
        """Batches for `loss`, if the model has one. Each has a field `tokens`: how much text it stands for."""
        return None

    def loss(self, batch: Any) -> Tensor:
        """The loss of each prediction in the batch, (n,).

        Their sum is minimised, so that the learning rate is per prediction, as word2vec's is.
        """
        raise NotImplementedError

    def kernel(self) -> Kernel | None:
        """A faster way to minimise `loss`. It is not used for a subclass that changes the loss."""
        return None

    def rows(self, name: str) -> Rows | None:
        """What the rows of a tensor in `state_dict` stand for. None for one that does not grow with the vocabulary."""
        by_word = self.state_dict()[name].shape[:1] == (len(self.vocab),)
        return Rows(self.vocab.words, self.vocab.counts) if by_word else None

    def inherit(self, old: Any) -> None:
        """Takes an old model's weights. Words that are new to the vocabulary keep their fresh ones."""
        tensors, old_tensors = self.state_dict(keep_vars=True), old.state_dict()
        misfit = WordlabError(f"The old model's weights do not fit model={self.name} with these settings.")
        if tensors.keys() != old_tensors.keys():
            raise misfit
        for name, tensor in tensors.items():
            rows, old_rows, old_tensor = self.rows(name), old.rows(name), old_tensors[name]
            if rows and old_rows and tensor.shape[1:] == old_tensor.shape[1:]:
                self.anchors.append(Anchor(tensor, rows, old_tensor, old_rows))
            elif tensor.shape == old_tensor.shape:
                tensor.data.copy_(old_tensor)
            else:
                raise misfit

    def pull_anchors(self) -> None:
        for anchor in self.anchors:
            anchor.pull()

    def word_vectors(self) -> Vectors:
        return Vectors(self.vocab, self.matrix().detach().float().cpu().numpy())

    def predictor(self) -> Vectors:
        return self.word_vectors()
