"""The peer for `window`: CRFsuite with the usual word, shape and affix features."""

from collections.abc import Sequence
from pathlib import Path

import pycrfsuite

from wordlab.text.spelling import shape


def features(tokens: Sequence[str]) -> list[list[str]]:
    """What `window` sees without vectors, less the neighbours' affixes. CRFsuite takes strings fastest."""
    words = ["", "", *map(str.lower, tokens), "", ""]
    shapes = ["", "", *map(shape, tokens), "", ""]
    return [
        [
            *("bias", f"w={word}", f"s={shapes[at]}", f"^={word[:1]}", f"^={word[:2]}", f"^={word[:3]}"),
            *(f"$={word[-1:]}", f"$={word[-2:]}", f"$={word[-3:]}", f"$={word[-4:]}"),
            *(f"w-2={words[at - 2]}", f"w-1={words[at - 1]}", f"w+1={words[at + 1]}", f"w+2={words[at + 2]}"),
            *(f"s-2={shapes[at - 2]}", f"s-1={shapes[at - 1]}", f"s+1={shapes[at + 1]}", f"s+2={shapes[at + 2]}"),
        ]
        for at, word in enumerate(words[2:-2], start=2)
    ]


class CRFsuite:
    """Trains on construction, by 100 steps of L-BFGS with L1 and L2 penalties of 0.1."""

    def __init__(self, examples: Sequence[tuple[list[str], list[str]]], path: Path) -> None:
        settings = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
        trainer = pycrfsuite.Trainer(params=settings, verbose=False)
        for tokens, tags in examples:
            trainer.append(features(tokens), tags)
        trainer.train(str(path))
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open(str(path))

    def tag_tokens(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        return [self.tagger.tag(features(tokens)) for tokens in sentences]
