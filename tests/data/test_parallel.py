import logging

import datasets
import pytest

from wordlab.data.parallel import ParallelData
from wordlab.errors import WordlabError


def prepared(path, pairs, **settings):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    data = ParallelData(train=str(path), tokenizer="whitespace", min_count=1, **settings)
    data.prepare()
    return data


def test_a_held_out_part_shares_no_source_and_no_word_is_learned_from_it(tmp_path):
    spellings = ["word {} here", "Word  {} here", "word {} here "]
    pairs = [(spelling.format(n), f"mot{n} {k}") for n in range(50) for k, spelling in enumerate(spellings)]
    data = prepared(tmp_path / "a.tsv", pairs)
    train, valid, test = ({s.split()[1] for s, _ in data.examples[split]} for split in ("train", "valid", "test"))
    assert (len(train), len(valid), len(test), len(train | valid | test)) == (40, 5, 5, 50)
    assert {piece[4:] for piece in data.target.pieces if "mot" in piece} == train


def test_long_and_one_sided_pairs_are_left_out_of_training_only(tmp_path, caplog):
    path = tmp_path / "a.tsv"
    pairs = [("a b", "x y"), ("a " * 9, "x"), ("b", "y " * 9), ("", "x"), ("b a b", "y")]
    with caplog.at_level(logging.WARNING):
        data = prepared(path, pairs, valid=str(path), test=str(path), max_length=8)
    assert data.left_out == {"too_long": 2, "one_sided": 1}
    assert "2 of 4 pairs, which are longer" in caplog.text
    counts = [sum(len(batch.source) for batch in data.batches(split)) for split in ("train", "valid", "test")]
    assert counts == [2, 5, 5]


def test_an_epoch_holds_each_pair_once_in_batches_of_like_length(tmp_path):
    pairs = [(f"w{n} " * (1 + n % 4), "x " * (1 + n % 4)) for n in range(200)]
    batches = list(prepared(tmp_path / "a.tsv", pairs, holdout=0, batch_size=10).batches("train"))
    assert sorted(number for batch in batches for number in batch.numbers) == list(range(200))
    assert 20 <= len(batches) <= 22
    assert sum(batch.target.numel() for batch in batches) < 1.05 * (200 * 3.5)


def test_a_hugging_face_dataset_with_a_translation_column(tmp_path):
    rows = [{"de": f"Hund {n}", "en": f"dog {n}"} for n in range(5)]
    datasets.Dataset.from_dict({"id": range(5), "translation": rows}).to_parquet(tmp_path / "set/train.parquet")
    data = ParallelData(train=f"hf:{tmp_path / 'set'}", text="en", label="de", holdout=0)
    data.prepare()
    assert data.examples["train"] == [(row["en"], row["de"]) for row in rows]


def test_nothing_left_to_train_on_is_an_error(tmp_path):
    with pytest.raises(WordlabError, match="max_length=1"):
        prepared(tmp_path / "a.tsv", [("a b", "c d")], holdout=0, max_length=1)
    with pytest.raises(WordlabError, match="no sentence pairs"):
        prepared(tmp_path / "a.tsv", [])


def test_test_data_in_the_opposite_direction_is_refused(tmp_path):
    (tmp_path / "test.csv").write_text("EN,DE\ndog,Hund\n")
    with pytest.raises(WordlabError, match="from EN to DE"):
        prepared(tmp_path / "a.tsv", [("de", "en"), ("Hund", "dog")], test=str(tmp_path / "test.csv"), holdout=0)
