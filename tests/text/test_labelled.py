import datasets
import pytest

from wordlab.errors import WordlabError
from wordlab.text.labelled import read_labelled
from wordlab.text.labels import Labels, to_numbers

EXPECTED = [("good, really", "pos"), ("NA", "neg"), ("007", "pos"), ("null", "neg")]
TSV = "".join(f"{text}\t{label}\n" for text, label in EXPECTED)
FILES = {
    "usual.csv": 'text,label\n"good, really",pos\nNA,neg\n007,pos\nnull,neg\n',
    "excel.csv": "\ufeffReviews\r\nID;Label;Text\r\n1;pos;good, really\r\n;;\r\n2;neg ;NA\r\n3;pos;007\r\n4;neg;null",
    "no header.tsv": TSV,
    "label first.tsv": "".join(f"{label}\t{text}\n" for text, label in EXPECTED),
    "own names.tsv": "opinion\tverdict\n" + TSV,
    "one usual name.tsv": "review\tverdict\n" + TSV,
    "stray return.tsv": TSV.replace(", ", ",\r"),
    "fasttext.txt": "__label__pos good, really\n__label__neg NA\n\n007 __label__pos\n__label__neg\tnull\n",
    "records.jsonl": "".join(f'{{"sentence": "{text}", "label": "{label}"}}\n' for text, label in EXPECTED),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **columns):
        (tmp_path / name).write_bytes(content.encode())
        return read_labelled(tmp_path / name, **columns)

    return read


@pytest.mark.parametrize("name", FILES)
def test_formats_give_the_same_examples(read, name):
    assert read(name, FILES[name]) == EXPECTED


def test_columns_by_name_or_number(read):
    rows = "good\t1.9\t0.9\nbad\t-2.5\t0.6\n"
    expected = [("good", "1.9"), ("bad", "-2.5")]
    assert read("a.tsv", rows, text=1, label=2) == expected
    assert read("a.tsv", "w\tmean\tsd\n" + rows, text=1, label=2) == expected
    assert read("a.tsv", "w\tmean\tsd\n" + rows, text="W", label="Mean") == expected
    with pytest.raises(WordlabError, match=r"Set data\.text .* columns: w, mean, sd"):
        read("a.tsv", "w\tmean\tsd\n" + rows)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,label\nfine,a\nforgotten,\n", r"example 2 \('forgotten'\) has no label"),
        ("a.txt", "__label__a x\n__label__a __label__b y\n", "line 2: expected one __label__, found 2"),
        ("a.jsonl", '{"text": "x", "label": ["a", "b"]}', "found a list"),
        ("a.txt", "just\nwords\n", "one column"),
    ],
)
def test_faults_name_their_place(read, name, text, message):
    with pytest.raises(WordlabError, match=message):
        read(name, text)


def test_hugging_face_class_numbers_become_names(tmp_path):
    rows = datasets.Dataset.from_dict({"text": [text for text, _ in EXPECTED], "label": [1, 0, 1, 0]})
    rows.cast_column("label", datasets.ClassLabel(names=["neg", "pos"])).to_parquet(tmp_path / "set" / "test.parquet")
    assert read_labelled(f"hf:{tmp_path / 'set'}@test") == EXPECTED


@pytest.mark.parametrize(
    ("labels", "head"),
    [
        (["0", "1"], "binary"),
        (["a", "b", "3"], "multiclass"),
        (["1", "2", "3", "4", "5"], "multiclass"),
        (range(77), "multiclass"),
        (range(1900, 2000), "regression"),
        (range(20_000), "regression"),
        (["1", "2.5", "-3"], "regression"),
        (["1", "2,5", "-3"], "regression"),
    ],
)
def test_the_head_follows_from_the_labels(labels, head):
    assert Labels.from_values(map(str, labels)).choose_head("auto")[0] == head


@pytest.mark.parametrize(
    ("labels", "head", "message"),
    [
        (["0.5", "1.5", "2.5", "n/a"], "auto", "'n/a' is not a number"),
        (["1,200", "350", "12,000"], "auto", "decimals or thousands"),
        (["a", "b"], "regression", "'a' is not a number"),
        (["a", "b", "c"], "binary", "3 different labels"),
        (["a", "a"], "auto", "Every training text has the label 'a'"),
    ],
)
def test_labels_that_do_not_fit_are_refused(labels, head, message):
    with pytest.raises(WordlabError, match=message):
        Labels.from_values(labels).choose_head(head)


def test_decimal_commas():
    assert to_numbers(["1,5", "-0,25", "1,125", "3"]).tolist() == [1.5, -0.25, 1.125, 3]
