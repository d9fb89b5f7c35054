"""What a translator's test leaves for comparisons and reports."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU

from wordlab.reports.outcomes import Outcomes, digest
from wordlab.reports.panels import Heatmaps, Panel, Table
from wordlab.tasks.task import Task
from wordlab.tasks.translation.predictor import Translator

SAMPLES, MAPS, READABLE_LENGTH = 10, 3, 60


def log_test(task: Task, rows: Sequence[tuple[str, str, str]], tokenizer: str) -> None:
    """`rows` holds each test pair's source, reference and translation. `tokenizer` is BLEU's."""
    target = task.model.target
    bleu = BLEU(lowercase=target.lowercase, tokenize=tokenizer, effective_order=True)
    scores = [bleu.sentence_score(translation, [reference]) for _, reference, translation in rows]
    counts = [[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores]
    basis = {"test data": digest([row[:2] for row in rows]), "BLEU settings": digest([tokenizer, target.lowercase])}
    side_basis = {"perplexity": {"target vocabulary": digest(sorted(target.pieces))}}
    task.log_outcomes(Outcomes("bleu", counts, basis, "bleu", side_basis=side_basis))

    samples = rows[:: -(-len(rows) // SAMPLES)]
    sources = sorted({row[0] for row in samples if row[0]}, key=lambda text: (abs(len(text) - READABLE_LENGTH), text))
    panels: dict[str, Panel] = {}
    if maps := list(filter(None, map(Translator(task.model).align, sources[:MAPS]))):
        grids = [(found.target, found.source, found.weights.tolist()) for found in maps]
        note = "Where in the source the model looks as it writes each piece of the translation."
        panels["attention"] = Heatmaps("Attention", "translation", "source", grids, note=note)
    panels["test_translations"] = Table("Sample translations", ["source", "reference", "translation"], samples)
    task.log_panels(panels)
