import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wordlab.data.lengths import unflatten
from wordlab.text.token_types import tokenize_all
from wordlab.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    "tokenizer", [Tokenizer(lowercase=True), Tokenizer("whitespace"), Tokenizer(phrases=[["a s"]])], ids=str
)
@given(texts=st.lists(st.text("asΣ'’3. \t\n\u0301\u200b\u200d\xad猫"), max_size=6))
@example(texts=["a s a s.", "", "a \0 s"])
@example(texts=["a s a s.", "\u200b", "\u0301s"])
def test_tokenising_together_gives_each_text_its_own_tokens(tokenizer, texts):
    types, numbers, lengths = tokenize_all(texts, tokenizer)
    assert unflatten(np.array(types, object)[numbers], lengths) == list(map(tokenizer, texts))
