"""BLEU and chrF, from sacreBLEU."""

from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF

from wordlab.text.tokenizer import Tokenizer


def translation_scores(
    translations: Sequence[str], references: Sequence[str], tokenizer: str, lowercase: bool
) -> dict[str, Any]:
    """Both scores from 0 to 100, each with the signature that says how to compute it again."""
    # Without `force`, sacreBLEU warns at every validation about text that the user tokenised on purpose.
    bleu = BLEU(lowercase=lowercase, tokenize=tokenizer, force=True)
    scores: dict[str, Any] = {}
    for name, metric in {"bleu": bleu, "chrf": CHRF(lowercase=lowercase)}.items():
        scores[name] = metric.corpus_score(translations, [references]).score
        scores[f"{name}_signature"] = str(metric.get_signature())
    return scores


def tokenizer_for(references: Sequence[str]) -> str:
    """13a, unless it would take a Chinese or Thai sentence for one word, and score every translation 0."""
    text = " ".join(references[:200])
    return "char" if len(Tokenizer()(text)) > 3 * len(text.split()) else "13a"
