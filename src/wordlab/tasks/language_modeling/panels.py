"""What a language model's test leaves for comparisons and reports."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wordlab.reports.outcomes import MOST_ROWS, Outcomes, digest
from wordlab.reports.panels import Panel, ShadedText
from wordlab.tasks.language_modeling.gradient_flow import Flow, flow_chart
from wordlab.tasks.language_modeling.symbols import Symbols
from wordlab.tasks.task import Task

BLOCK = 100  # Neighbouring tokens are hard or easy together, so they are resampled together.
SHOWN_TOKENS, SHOWN_LINES = 400, 12


def log_test(task: Task, log_probs: NDArray[np.float32], flows: Sequence[Flow]) -> None:
    """`log_probs` holds one for each test token that was scored. `flows` is empty for a model with no recurrence."""
    symbols: Symbols = task.model.symbols
    tokens = symbols.convert(task.data.tokens("test")[: len(log_probs)]).numpy()
    starts = np.arange(0, len(tokens), max(BLOCK, -(-len(tokens) // MOST_ROWS)))
    blocks = np.stack([-np.add.reduceat(log_probs, starts, dtype=np.float64), np.diff(starts, append=len(tokens))], 1)
    # Ids follow the training text's frequencies. Places in the alphabet do not.
    places = np.argsort(np.argsort(np.array(symbols.names, object)))
    basis = {"vocabulary": digest(sorted(symbols.names)), "test data": hashlib.sha256(places[tokens].data).hexdigest()}
    task.log_outcomes(Outcomes("perplexity", blocks, basis, "exp_ratio", "min"))

    panels: dict[str, Panel] = {"surprisal": _surprisal(symbols, tokens, log_probs)}
    if flows:
        panels["gradient_flow"] = flow_chart({f"layer {flow.layer}": flow for flow in flows})
    task.log_panels(panels)


def _surprisal(symbols: Symbols, tokens: NDArray[np.int64], log_probs: NDArray[np.float32]) -> ShadedText:
    lines: list[list[tuple[str, float]]] = [[]]
    for token, log_prob in zip(tokens[:SHOWN_TOKENS].tolist(), log_probs[:SHOWN_TOKENS].tolist(), strict=True):
        lines[-1].append(("¶" if token == symbols.line_end else symbols.names[token], abs(log_prob) / math.log(2)))
        if token == symbols.line_end:
            lines.append([])
    shown = [line for line in lines if len(line) > 1][:SHOWN_LINES]
    note = "The start of the test text. The stronger the colour, the less the model expected the word."
    return ShadedText("Surprisal", "bits", math.ceil(math.log2(len(symbols))), shown, note=note)
