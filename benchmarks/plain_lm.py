"""The yardstick for language models: a tied two-layer LSTM in plain PyTorch, as its tutorials write one.

    python plain_lm.py train FOLDER TRAIN VALID STEPS SEED [SIZE DEVICE]
    python plain_lm.py score FOLDER TEXT

It shares no code with wordlab. It starts from the same distribution of weights and follows the same
schedule, so that equal steps are equal training.
"""

import json
import math
import sys
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

BATCH, BPTT, RATE, CLIP, DROPOUT = 20, 35, 20.0, 0.25, 0.2
State = tuple[Tensor, ...] | None


class PlainLM(nn.Module):
    def __init__(self, counts: Tensor, size: int = 200) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(counts), size)
        self.dropout = nn.Dropout(DROPOUT)
        self.lstm = nn.LSTM(size, size, 2, dropout=DROPOUT)
        # nn.LSTM adds two biases to each gate, which doubles their step under SGD. wordlab's LSTM has one.
        for name, parameter in self.lstm.named_parameters():
            if name.startswith("bias"):
                nn.init.zeros_(parameter).requires_grad_(name.startswith("bias_ih"))
        self.output = nn.Linear(size, len(counts))
        self.output.weight = nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.output.bias.data = counts.log() - counts.log().mean()

    def forward(self, tokens: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, state = self.lstm(self.dropout(self.embedding(tokens)), state)
        loss = cross_entropy(self.output(self.dropout(outputs)).flatten(0, 1), targets.flatten())
        return loss, tuple(part.detach() for part in state)


def read(path: str) -> list[str]:
    with Path(path).open(encoding="utf-8") as file:
        return [word for line in file for word in [*line.split(), "<eos>"]]


def chunks(
    words: list[str], counts: dict[str, int], streams: int, length: int, device: str = "cpu"
) -> list[tuple[Tensor, Tensor]]:
    """Pairs of (time, streams) tokens and targets."""
    index = {word: at for at, word in enumerate(counts)}
    ids = torch.tensor([index.get(word, index["<unk>"]) for word in ["<eos>", *words]], device=device)
    size = len(words) // streams * streams
    tokens, targets = (ids[start : start + size].view(streams, -1).T.split(length) for start in (0, 1))
    return list(zip(tokens, targets, strict=True))


@torch.no_grad()
def perplexity(model: PlainLM, batches: list[tuple[Tensor, Tensor]]) -> float:
    model.eval()
    total, state = 0.0, None
    for tokens, targets in batches:
        loss, state = model(tokens, targets, state)
        total += loss.item() * targets.numel()
    return math.exp(total / sum(targets.numel() for _, targets in batches))


def train(
    folder: str, train_path: str, valid_path: str, steps: str, seed: str, size: str = "200", device: str = "cpu"
) -> None:
    torch.manual_seed(int(seed))
    words = read(train_path)
    counts = dict(Counter(words))
    batches = list(islice(cycle(chunks(words, counts, BATCH, BPTT, device)), int(steps)))
    model = PlainLM(torch.tensor(list(counts.values())), int(size)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    state, start = None, time.perf_counter()
    for tokens, targets in batches:
        optimizer.zero_grad()
        loss, state = model(tokens, targets, state)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        optimizer.step()
        schedule.step()
    loss.item()  # waits for a GPU to finish
    speed = sum(targets.numel() for _, targets in batches) / (time.perf_counter() - start)
    valid = perplexity(model, chunks(read(valid_path), counts, 1, 10 * BPTT, device))
    Path(folder).mkdir(parents=True)
    torch.save([counts, model.state_dict()], Path(folder, "model.pt"))
    metrics = {"train/tokens_per_second": speed, "valid/perplexity": valid}
    Path(folder, "metrics.json").write_text(json.dumps(metrics))


def score(folder: str, path: str) -> None:
    counts, weights = torch.load(Path(folder, "model.pt"))
    model = PlainLM(torch.tensor(list(counts.values())))
    model.load_state_dict(weights)
    print(perplexity(model, chunks(read(path), counts, 10, BPTT)))


if __name__ == "__main__":
    {"train": train, "score": score}[sys.argv[1]](*sys.argv[2:])
