import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordlab.errors import WordlabError
from wordlab.text.lexicon import END, UNKNOWN, Lexicon, Subwords, Words, tidy
from wordlab.text.sentences import split_sentences
from wordlab.text.tokenizer import Tokenizer

TEXTS = [
    'Anna\'s dog (3.5 kg) says "wuff"!',
    "Ça coûte 5 m² … à Zürich ?",
    "猫が好きです。",
    "<unk> </s> a-b",
]


@pytest.fixture(scope="module", params=["subwords", "unicode", "whitespace"])
def lexicon(request):
    if request.param == "subwords":
        return Subwords.learn([*TEXTS[:3], "< u n k / s > a-b"], None, lowercase=False)
    return Words.learn(TEXTS, Tokenizer(request.param), 1, None)


def test_raw_text_comes_back_exactly_also_after_saving(lexicon, tmp_path):
    lexicon.longest = 77
    lexicon.save(tmp_path)
    loaded = Lexicon.load(tmp_path)
    assert loaded.encode(TEXTS) == lexicon.encode(TEXTS)
    assert loaded.longest == 77
    assert [loaded.decode(ids) for ids in loaded.encode(TEXTS)] == TEXTS
    assert not {END, UNKNOWN} & {index for ids in loaded.encode(TEXTS) for index in ids}


def test_accents_and_spaces_in_any_form_give_the_same_ids(lexicon):
    odd = " " + unicodedata.normalize("NFD", TEXTS[1]).replace(" ", "\xa0\t") + "\r"
    assert lexicon.encode([odd, " "]) == [*lexicon.encode([TEXTS[1]]), []]


def test_rare_words_are_unknown():
    words = Words.learn(["the cat", "the dog"], Tokenizer(lowercase=True), 2, None)
    assert words.decode(words.encode(["The cat"])[0]) == "the <unk>"


def test_a_vocabulary_smaller_than_the_alphabet_is_refused():
    with pytest.raises(WordlabError, match=r"max_vocab=6 is too small.* 7"):
        Subwords.learn(["abcd"], 6, lowercase=False)
    assert len(Subwords.learn(["abcd"], 7, lowercase=False)) == 7


def test_a_line_is_cut_into_parts_like_those_in_training():
    subwords = Subwords.learn(["A b!"], 6, lowercase=False)  # single characters only
    subwords.longest = 7

    def cut(text):
        return [subwords.decode(ids) for ids in subwords.segments(text)]

    assert cut("A! A!") == ["A!", "A!"]
    assert cut("Ab Ab Ab Ab") == ["Ab Ab", "Ab Ab"]
    subwords.paragraphs = True
    assert cut("A! A!") == ["A! A!"]
    assert cut("A! A! A!") == ["A!", "A!", "A!"]


@pytest.mark.parametrize(
    "marked",
    [
        "Ein Hund läuft. |Eine Frau singt.",
        "Dr. Weber kam z. B. am 3. Mai bzw. Juni. |Er zahlte 3.50 Euro.",
        'Mrs. Li said "Stop!" |"Why?" he asked.',
        "« Salut ! » |Ça va ?",
        "好。|「猫？」|好",
    ],
)
def test_sentences_end_at_punctuation_but_not_at_abbreviations(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("adog .!猫。", max_size=80), st.integers(1, 12))
def test_segments_lose_nothing_and_none_is_too_long(lexicon, text, longest):
    lexicon.longest = longest
    ids = [index for ids in lexicon.encode(split_sentences(tidy(text))) for index in ids]
    segments = lexicon.segments(text)
    assert [index for segment in segments for index in segment] == ids
    assert all(1 <= len(segment) <= longest for segment in segments)
