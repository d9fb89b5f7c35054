import json

import datasets
import pytest

from wordlab.errors import WordlabError
from wordlab.text.labelled import read_labelled
from wordlab.text.labels import Labels
from wordlab.text.numbers import to_numbers

EXPECTED = [("good, really", "pos"), ("NA", "neg"), ("007", "pos"), ("null", "neg")]
TSV = "".join(f"{text}\t{label}\n" for text, label in EXPECTED)
FILES = {
    "usual.csv": 'text,label\n"good, really",pos\nNA,neg\n007,pos\nnull,neg\n',
    "excel.csv": "\ufeffReviews\r\nID;Label;Text\r\n1;pos;good, really\r\n;;\r\n2;neg ;NA\r\n3;pos;007\r\n4;neg;null",
    "no header.tsv": TSV,
    "label first.tsv": "".join(f"{label}\t{text}\n" for text, label in EXPECTED),
    "joined files.tsv": "text\tlabel\n" + TSV.replace("\n007", "\ntext\tlabel\n007"),
    "one usual name.tsv": "review\tverdict\n" + TSV,
    "pandas with no names.tsv": "0\t1\n" + TSV,
    "stray return.tsv": TSV.replace(", ", ",\r"),
    "fasttext.txt": "__label__pos good, really\n__label__neg NA\n\n007 __label__pos\n__label__neg\tnull\n",
    "array.json": json.dumps([{"text": text, "label": label} for text, label in EXPECTED], indent=2),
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


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (['he said "yes"', *["x"] * 300, '"Come here.', "y"], None),
        (['"Hello."', "x"], None),
        (['"he said ""yes"""', '"two\nlines"'], ['he said "yes"', "two\nlines"]),
        ([*["x"] * 300, '"a ""late"" quote"'], [*["x"] * 300, 'a "late" quote']),
        (['"so, so"', "x"], ["so, so", "x"]),
    ],
)
def test_quotes_in_tsv_are_text_unless_a_spreadsheet_wrote_them(read, cells, texts):
    found = read("a.tsv", "text\tlabel\n" + "".join(f"{cell}\ta\n" for cell in cells))
    assert [text for text, _ in found] == (texts or cells)


def test_a_first_row_is_never_lost_to_a_guess(read):
    rows = "good film\tpos\nbad film\tneg\nawful\tneg\ndull\tneg\n"
    with pytest.raises(WordlabError, match=r"data.label='pos'; if not, set data.label=2"):
        read("a.tsv", rows)
    assert len(read("a.tsv", rows, label=2)) == 4
    for first, columns in [("meh\tneutral", {}), ("What did you think of it?\tVerdict", {"text": 1, "label": 2})]:
        with pytest.raises(WordlabError, match=r"line 1 may be a header .* put a header above it"):
            read("a.tsv", f"{first}\n{TSV * 6}", **columns)
    assert read("a.tsv", "Avis\tÉtiquette\n" + TSV * 6, label="étiquette") == EXPECTED * 6
    assert read("a.csv", "What did you think of it?,Stars\nfine,4\ndull,1\n") == [("fine", "4"), ("dull", "1")]
    assert read("a.tsv", "a\tthis one is long enough\nb\tso is it\n")[0] == ("this one is long enough", "a")


def test_a_whole_number_is_one_label_however_it_is_written(read):
    assert [label for _, label in read("a.csv", "text,label\na,1\nb,1.0\nc,007\n")] == ["1", "1", "007"]


def test_a_label_beside_a_space_is_read_only_when_asked_for(read):
    with pytest.raises(WordlabError, match=r"first word of each line, set data.label=1"):
        read("a.txt", "1 a fine film\n0 dull , slow\n1 fun\n")
    assert read("a.txt", "1 a fine film\n0 dull , slow\n1 fun\n", label=1)[1] == ("dull , slow", "0")
    assert read("a.txt", "ice cream 2.5\nwar -3\n", label=2) == [("ice cream", "2.5"), ("war", "-3")]


def test_a_label_that_is_no_number_is_named_with_its_line(read):
    places = {}
    labels = [label for _, label in read("a.csv", "word,score\na,0.5\n\nb,n/a\nc,1.5\nd,2\n", places=places)]
    with pytest.raises(WordlabError, match=r"a\.csv, line 4: the label 'n/a' is not a number"):
        Labels.from_values(labels, places=places).choose_head("auto")


def test_a_column_is_named_in_any_case_or_unicode_form(read):
    assert read("a.csv", "id,Re\u0301sume\u0301,note\n1,x,a\n", text="résumé", label="NOTE") == [("x", "a")]


def test_columns_by_name_or_number(read):
    rows = "good\t1.9\t0.9\nbad\t-2.5\t0.6\n"
    expected = [("good", "1.9"), ("bad", "-2.5")]
    assert read("a.tsv", rows, text=1, label=2) == expected
    assert read("a.tsv", "w\tmean\tsd\n" + rows, text=1, label=2) == expected
    assert read("a.tsv", "w\tmean\tsd\n" + rows, text="W", label="Mean") == expected
    with pytest.raises(WordlabError, match=r"set data\.text .* 1 is 'w', 2 is 'mean', 3 is 'sd'"):
        read("a.tsv", "w\tmean\tsd\n" + rows)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,label\nfine,a\nforgotten,\n", r"line 3 \('forgotten'\) has no label"),
        ("a.txt", "__label__a x\n__label__a __label__b y\n", "line 2: expected one __label__, found 2"),
        ("a.jsonl", '{"text": "x", "label": ["a", "b"]}', "record 1: expected one text or number"),
        ("a.csv", 'text,label\nfine,a\n"open,b\nfine,a\n', "line 3: a double quote"),
        ("a.csv", "text,label\nso, so,a\n", "line 2: expected 2 columns, found 3"),
        ("a.json", '[\n{"text": "x", "label": "a"},\n{"text": ', "line 3: expected a whole JSON object"),
        ("a.jsonl", '{"text": "x", "label": "a"}\n{"label": "b"}', "record 2 has no 'text'"),
        ("a.csv", "id,text\n1,fine\n2,dull\n", r"set data\.label"),
        ("a.csv", "text,sentiment,category\nfine,pos,film\n", r"may be 2 \('sentiment'\) or 3 \('category'\)"),
        ("a.csv", "__label__a,fine film\n", "line 1: a space or a tab must follow"),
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
        ([*range(30), *range(31, 77)], "multiclass"),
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
        (["1.200", "2,5", "3"], "auto", "decimals or thousands"),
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
