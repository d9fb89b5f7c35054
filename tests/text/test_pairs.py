import json

import pytest

from wordlab.errors import WordlabError
from wordlab.text.pairs import read_pairs

PAIRS = [("Ja, gut.", "Yes, fine."), ('Er sagt "null".', "NA"), ("Grüße", "Greetings")]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
SWAPPED = [(target, source) for source, target in PAIRS]


@pytest.fixture
def read(tmp_path):
    def read_files(files, **columns):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_pairs([tmp_path / name for name in files], **columns)

    return read_files


@pytest.mark.parametrize(
    "files",
    [
        {"a.tsv": TSV},
        {"a.txt": TSV.replace("\n", " \r\n\r\n").encode("utf-16")},
        {"a.tsv": "de\ten\n" + TSV},
        {"a.tsv": "target_text\tsource_text\n" + "\n".join(map("\t".join, SWAPPED))},
        {"a.de": "\r".join(de for de, _ in PAIRS), "a.en": "\r".join(en for _, en in PAIRS)},
        {"a.tsv": "My sentences\nGerman\tEnglish\n" + TSV},
        {"a.csv": 'Target,id,Source\n"Yes, fine.",1,"Ja, gut."\nNA,2,"Er sagt ""null""."\nGreetings,3,Grüße'},
        {"a.jsonl": "\n".join(json.dumps({"translation": {"de": de, "en": en}}) for de, en in PAIRS)},
        {"a.txt": TSV.split("\n", 1)[0], "b.txt": TSV.split("\n", 1)[1]},
        {
            "a.de": 'Ja, gut.\n\nEr sagt "null".\nGrüße',
            "a.en": "\ufeffYes, fine.\r\n\r\nNA\r\nGreetings\r\n\r\n",
        },
    ],
)
def test_every_layout_gives_the_same_pairs(read, files):
    assert read(files) == PAIRS


def test_columns_are_chosen_by_name_or_number(read):
    assert read({"a.tsv": TSV}, text=2) == SWAPPED
    assert read({"a.tsv": "Frage\tAntwort\n" + TSV}, label="frage") == SWAPPED
    assert read({"a.tsv": "Nr\tFrage\tAntwort\n1\ta\tb\n2\tc\td\n"}, text=2, label=3) == [("a", "b"), ("c", "d")]
    assert read({"a.de": "Hund", "a.en": "dog"}, text="en") == [("dog", "Hund")]
    assert read({"a.de": "Hund", "a.en": "dog"}, text=2, label="french") == [("Hund", "dog")]
    credited = {"a.txt": TSV.replace("\n", "\tCC BY\n")}
    assert read(credited, text=1, label=2) == PAIRS
    with pytest.raises(WordlabError, match=r"set data\.text .* 3 is 'CC BY'"):
        read(credited)
    with pytest.raises(WordlabError, match="from 1 to 2"):
        read({"a.tsv": TSV}, text=3)


@pytest.mark.parametrize("pair", [("Go", "Va"), ("No", "No"), ("no", "no"), ("Hi", "Da")])
def test_a_short_first_pair_is_no_header(read, pair):
    assert read({"a.tsv": "\t".join(pair) + "\n" + TSV}) == [pair, *PAIRS]


def test_sentences_are_not_taken_from_a_column_that_only_sounds_right(read):
    assert read({"a.csv": "source_lang,target_lang,source_text,target_text\nde,en,Ja,Yes\n"}) == [("Ja", "Yes")]
    assert read({"a.csv": "en,id\nYes,Ya\n"}) == [("Yes", "Ya")]
    with pytest.raises(WordlabError, match=r"set data\.text .* 1 \('text'\) or 3 \('source'\)"):
        read({"a.csv": "text,translation,source\nYes,Oui,web\n"})
    with pytest.raises(WordlabError, match=r"set data\.label"):
        read({"a.csv": "id,text\n1,Yes\n"})


def test_rows_are_not_lost_to_a_pair_that_reads_like_a_header(read):
    with pytest.raises(WordlabError, match="line 4, looks like a header, but the rows above it look like data"):
        read({"a.tsv": TSV + "input\toutput\n"})


def test_a_stray_tab_does_not_make_commas_the_separator(read):
    with pytest.raises(WordlabError, match="line 3: expected 2 columns, found 3"):
        read({"a.tsv": "a, b\tc\nd, e\tf\ng, h\ti\tj\n"})


def test_stray_line_breaks_keep_pairs_aligned(read):
    expected = [["a b c", "x"], ["d", "y z"]]
    for files in [
        {"a.de": "a\rb\u2028c\nd\n", "a.en": "x\ny\x85z\n"},
        {"a.tsv": "a\rb\u2028c\tx\nd\ty\x85z\n"},
    ]:
        assert [[" ".join(side.split()) for side in pair] for pair in read(files)] == expected


def test_a_blank_line_on_one_side_keeps_its_place(read):
    assert read({"a.de": "a\n\nc\n", "a.en": "x\ny\nz\n"}) == [("a", "x"), ("", "y"), ("c", "z")]


def test_unequal_files_are_refused_with_both_counts(read):
    with pytest.raises(WordlabError, match=r"a\.de has 3 lines and .*a\.en has 2"):
        read({"a.de": "a\nb\nc\n", "a.en": "x\ny\n"})


def test_one_side_alone_is_refused(read):
    with pytest.raises(WordlabError, match="one column"):
        read({"a.de": "Ein Hund.\nZwei Katzen.\n"})
    with pytest.raises(WordlabError, match="one column"):
        read({"a.de": "Ein Hund, der bellt.\nZwei Katzen, die schlafen.\n"})
