"""Pictures of where a translator looks."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from wordlab.tasks.translation.predictor import Alignment


def attention_figure(alignments: Sequence[Alignment]) -> Figure:
    """A map for each sentence: a row for each target piece, a column for each source piece."""
    figure = Figure(figsize=(4.5 * len(alignments), 4.5), layout="constrained")
    for number, (source, target, weights) in enumerate(alignments, start=1):
        axes = figure.add_subplot(1, len(alignments), number)
        axes.imshow(weights, cmap="Blues", vmin=0, vmax=1)
        # Without parse_math=False, text between dollar signs would be read as a formula.
        axes.set_xticks(range(len(source)), _labels(source), rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(len(target)), _labels(target), fontsize=8, parse_math=False)
    return figure


def _labels(pieces: list[str]) -> list[str]:
    return [piece.strip() or ("·" if piece else "<end>") for piece in pieces]
