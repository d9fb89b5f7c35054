import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordlab.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, world!", "Hello , world !"),
        ("Anna’s well-known dog doesn't bite.", "Anna 's well-known dog doesn't bite ."),
        ("It costs $1,000.50 (or 3.5%).", "It costs $ 1,000.50 ( or 3.5 % ) ."),
        (unicodedata.normalize("NFD", "Café naïve"), "Café naïve"),
        ("the <unk>, <b>", "the <unk> , < b >"),
        ("Привет, мир", "Привет , мир"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("我爱NLP。", "我 爱 NLP 。"),
        ("yes👍🏽no\u00a0way new_york", "yes 👍🏽 no way new_york"),
    ],
)
def test_raw_text(text, tokens):
    assert Tokenizer()(text) == tokens.split(" ")


def test_tokenised_text_is_only_split():
    assert Tokenizer("whitespace", lowercase=True)("<unk> @-@ U.S.\tit’s") == ["<unk>", "@-@", "u.s.", "it’s"]


def test_spans_point_into_the_text_as_given():
    text = unicodedata.normalize("NFD", "  É, Zoë’s")
    assert [text[start:end] for start, end in Tokenizer().spans(text)] == ["E\u0301", ",", "Zoe\u0308", "’s"]


@given(st.lists(st.text("aÉ1.,'’-s中\u0301!", min_size=1)), st.sampled_from(["unicode", "whitespace"]))
def test_pieces_between_spaces_are_independent(pieces, kind):
    """The token cache rests on this."""
    tokenizer = Tokenizer(kind, lowercase=True)
    assert tokenizer(" ".join(pieces)) == [token for piece in pieces for token in tokenizer(piece)]
