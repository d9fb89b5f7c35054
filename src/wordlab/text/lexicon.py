"""One language of a translator: raw text to ids, and ids back to raw text."""

import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from wordlab.errors import WordlabError
from wordlab.storage import read_json, write_json
from wordlab.text.sentences import split_sentences
from wordlab.text.tokenizer import Tokenizer
from wordlab.text.vocabulary import Vocabulary

END = 0
"""Closes every sentence. It also starts the decoder, and pads batches."""
UNKNOWN = 1
UNKNOWN_TEXT = "<unk>"
LEARNED = ("language", "longest", "paragraphs", "wordless")


def tidy(text: str, lowercase: bool = False) -> str:
    """Text with composed accents and single plain spaces. Half an emoji, which JSON can hold, becomes "?"."""
    text = text.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", text.lower() if lowercase else text).split())


class Lexicon:
    """The pieces that sentences are made of. A piece carries the space before it, so joining them is exact.

    Attributes:
        pieces: The text of each id.
        lowercase: Whether case is dropped.
        language: What the training data called this side, if anything.
        longest: The most pieces in a line that the model was trained on.
        paragraphs: Whether those lines often held several sentences.
        wordless: Whether lines with no letter, such as 1984, were common among them.
    """

    def __init__(self, pieces: Sequence[str], lowercase: bool) -> None:
        self.pieces = ["", f" {UNKNOWN_TEXT}", *pieces]
        self.lowercase = lowercase
        self.language = ""
        self.longest = 1
        self.paragraphs = False
        self.wordless = False

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each text, without END."""
        raise NotImplementedError

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join("".join([self.pieces[index] for index in ids]).split())

    def segments(self, text: str) -> list[list[int]]:
        """A line's ids, cut into parts like those the model was trained on: it would skip the rest."""
        if self.paragraphs and len(whole := self.encode([text])[0]) <= self.longest:
            return [whole] if whole else []
        segments = []
        for ids in self.encode(split_sentences(tidy(text))):
            start = 0
            while start < len(ids):
                end = start + self.longest
                if end < len(ids):
                    end = next((at for at in range(end, start, -1) if self.pieces[ids[at]].startswith(" ")), end)
                segments.append(ids[start:end])
                start = end
        return segments

    def save(self, folder: Path) -> None:
        write_json(folder / "lexicon.json", self._description() | {name: getattr(self, name) for name in LEARNED})

    def _description(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def load(cls, folder: Path) -> "Lexicon":
        saved = read_json(folder / "lexicon.json")
        lexicon: Lexicon
        if saved["kind"] == "words":
            lexicon = Words(Vocabulary.load(folder))
        else:
            path = folder / "sentencepiece.model"
            if path.stat().st_size != saved["bytes"]:  # SentencePiece would load the pieces that are left
                raise WordlabError(f"{path} is damaged: it is not the size that it was saved with.")
            lexicon = Subwords(path.read_bytes(), saved["lowercase"])
        vars(lexicon).update({name: saved[name] for name in LEARNED})
        return lexicon


class Subwords(Lexicon):
    """Byte-pair pieces (Sennrich et al., 2016), learned and applied by SentencePiece."""

    def __init__(self, model: bytes, lowercase: bool) -> None:
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces = self.processor.id_to_piece(list(range(UNKNOWN + 1, len(self.processor))))
        super().__init__([piece.replace("▁", " ") for piece in pieces], lowercase)

    @classmethod
    def learn(cls, texts: Sequence[str], size: int | None, lowercase: bool) -> "Subwords":
        """Learns at most `size` pieces. By default, about 4,000 from 2 MB of text and 32,000 from 1 GB."""
        texts = [tidy(text[:1000], lowercase) for text in texts]  # SentencePiece would skip long lines
        alphabet = len(set().union(*texts, " ")) + 2
        if size is None:
            size = alphabet + min(round(32 * sum(map(len, texts)) ** (1 / 3)), 32_000)
        elif size < alphabet:
            raise WordlabError(f"data.max_vocab={size} is too small: the characters alone take {alphabet}.")
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # the default rewrites characters such as ² and …
            eos_id=END,
            unk_id=UNKNOWN,
            bos_id=-1,
            minloglevel=2,
        )
        return cls(model.getvalue(), lowercase)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.processor.encode(tidy(text, self.lowercase)) for text in texts]

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / "sentencepiece.model").write_bytes(self.processor.serialized_model_proto())

    def _description(self) -> dict[str, Any]:
        return {"kind": "subwords", "lowercase": self.lowercase, "bytes": len(self.processor.serialized_model_proto())}


class Words(Lexicon):
    """Whole words. Rare ones are read and written as <unk>."""

    def __init__(self, vocab: Vocabulary) -> None:
        super().__init__(vocab.words, vocab.tokenizer.lowercase)
        self.vocab = vocab

    @classmethod
    def learn(cls, texts: Sequence[str], tokenizer: Tokenizer, min_count: int, size: int | None) -> "Words":
        counts = Counter(word for text in texts for word in _spaced_words(text, tokenizer))
        return cls(Vocabulary.from_counts(counts, tokenizer, min_count, size))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        found = (self.vocab.ids(_spaced_words(text, self.vocab.tokenizer)) for text in texts)
        return [(ids + UNKNOWN + 1).clip(min=UNKNOWN).tolist() for ids in found]

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.vocab.save(folder)

    def _description(self) -> dict[str, Any]:
        return {"kind": "words"}


def _spaced_words(text: str, tokenizer: Tokenizer) -> list[str]:
    """ "A dog." -> [" A", " dog", "."]."""
    text = " " + tidy(text, tokenizer.lowercase)
    return [text[start - (text[start - 1] == " ") : end] for start, end in tokenizer.spans(text)]
