import json
import re

import datasets
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordlab.errors import WordlabError
from wordlab.text.tagged import read_tagged

EXPECTED = [(["Anna", "Berg", "left"], ["B-PER", "I-PER", "O"]), (["Oslo", "!"], ["B-LOC", "O"])]
CLEAN = "Anna\tB-PER\nBerg\tI-PER\nleft\tO\n\nOslo\tB-LOC\n!\tO\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt", encoding="utf-8", **columns):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_tagged(tmp_path / name, **columns)

    return read


LAYOUTS = {
    "spaces": CLEAN.replace("\t", "   "),
    "CRLF and trailing white space": CLEAN.replace("\n", " \t\r\n"),
    "no last newline": CLEAN.rstrip(),
    "a tab for a blank line": CLEAN.replace("\n\n", "\n\t\n\n"),
    "document markers with no blank line": "-DOCSTART- -X- O O\n" + CLEAN.replace("\n\n", "\n-DOCSTART-\tO\n"),
    "comments": "# newdoc\n# text = Anna Berg left\n" + CLEAN.replace("\n\n", "\n\n# id 7\tdomain=en\n# a b c\n"),
    "a header": "Token\tNER\n" + CLEAN,
    "a title above the header": "Our news set\n\nword\ttag\n" + CLEAN,
    "every cell quoted": re.sub(r"\S+", r'"\g<0>"', CLEAN),
    "empty cells quoted too": re.sub(r"\S+", r'"\g<0>"', CLEAN).replace("\n\n", '\n""\t""\n'),
    "text quoted, as R does": '"sentence"\t"word"\t"tag"\n'
    + re.sub(r"(\S+)\t(\S+)", lambda row: f'{1 + (row[1] in "Oslo!")}\t"{row[1]}"\t"{row[2]}"', CLEAN),
    "a column of notes": "word,tag,note\nAnna,B-PER,check\nBerg,I-PER,\nleft,O,\n,,\nOslo,B-LOC,\n!,O,\n",
    "positions last": re.sub(r"([BI])-(\w+)", r"\2-\1", CLEAN),
    "IOB1": CLEAN.replace("B-", "I-"),
    "BIOES": CLEAN.replace("I-PER", "E-PER").replace("B-LOC", "S-LOC"),
    "underscores and lower case": CLEAN.replace("B-", "b_").replace("I-", "i_").replace("\tO", "\to"),
    "a sentence column": "sentence_id word tag\n7 Anna I-PER\n7 Berg I-PER\n7 left O\n8 Oslo I-LOC\n8 ! O\n",
    "numbered tokens": "1 Anna B-PER\n2 Berg I-PER\n3 left O\n\n1 Oslo B-LOC\n2 ! O\n",
    "empty columns": CLEAN.replace("\t", " _ _ "),
    "tags first": "B-PER Anna\nI-PER Berg\nO left\n\nB-LOC Oslo\nO !\n",
    "CoNLL-2003": "Anna NNP B-NP B-PER\nBerg NNP I-NP I-PER\nleft VBD B-VP O\n\nOslo NNP B-NP B-LOC\n! . O O\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_sentences(read, layout):
    assert read(LAYOUTS[layout]) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_not_part_of_a_token(read, encoding):
    assert read(CLEAN, encoding=encoding) == EXPECTED


@pytest.mark.parametrize("separator", ["\t", " "])
def test_hash_signs_can_be_tokens(read, separator):
    text = "#Paris B-LOC\n# O\n\n# O\n#1 O\n\n# B-MISC\nx O\n".replace(" ", separator)
    assert [tokens for tokens, _ in read(text)] == [["#Paris", "#"], ["#", "#1"], ["#", "x"]]


def test_a_hash_sign_with_a_plain_tag_of_its_own_is_no_comment(read):
    assert read("# 7\n# SYM\n1 NUM\n") == [(["#", "1"], ["SYM", "NUM"])]


def test_files_saved_from_a_spreadsheet(read):
    expected = [(['"', ",", ";"], ["O", "O", "O"]), (["Oslo"], ["B-LOC"])]
    assert read('word,tag\n"""",O\n",",O\n;,O\n,\nOslo,B-LOC\n', "data.csv") == expected
    assert read('"""";O\n,;O\n";";O\n;\nOslo;B-LOC\n', "data.csv") == expected
    assert read('""""\tO\n,\tO\n;\tO\n\t\nOslo\tB-LOC\n') == expected
    assert read('""""\tO\n","\tO\n";"\tO\n\nOslo\tB-LOC\n') == expected
    assert read('"\tO\n,\tO\n;\tO\n\nOslo\tB-LOC\n') == expected


def test_a_sentence_column_may_be_filled_only_where_it_changes(read):
    rows = "Sentence #,Word,POS,Tag\nSentence: 1,in,IN,O\n,Oslo,NNP,I-LOC\nSentence: 2,Paris,NNP,I-LOC\n"
    assert read(rows, "data.csv") == [(["in", "Oslo"], ["O", "B-LOC"]), (["Paris"], ["B-LOC"])]


def test_bare_types_among_many_outside_tags_are_entities(read):
    assert read("in O\nNew LOC\nYork LOC\nnow O\n. O\n")[0][1] == ["O", "B-LOC", "I-LOC", "O", "O"]


def test_tokens_can_hold_spaces(read):
    assert read("New York\tB-LOC\nis\tO\n")[0][0] == ["New York", "is"]
    assert read("10\xa0000 B-NUM\nis O\n")[0][0] == ["10\xa0000", "is"]


TOKEN = st.text("aé中#\"'-_=,;0\u2028", min_size=1, max_size=4).map(lambda token: token + "x")
SENTENCE = st.lists(st.tuples(TOKEN, st.sampled_from(["O", "B-X", "B-Y"])), min_size=1, max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(SENTENCE, min_size=1, max_size=4), st.sampled_from(["\t", " "]), st.sampled_from(["\n", "\r\n"]))
def test_whatever_is_written_is_read_back(tmp_path_factory, sentences, separator, end):
    path = tmp_path_factory.mktemp("columns") / "data.conll"
    path.write_bytes(end.join("".join(separator.join(row) + end for row in rows) for rows in sentences).encode())
    assert [list(zip(*pair, strict=True)) for pair in read_tagged(path)] == sentences


def test_conllu_gives_words_and_any_named_column(read):
    rows = ["1-2 don't _ _ _", "1 do do AUX VBP", "2 n't not PART RB", "2.1 go go VERB VB", "3 # # SYM NN"]
    text = "# text = don't #\n" + "".join("\t".join(row.split() + ["_"] * 5) + "\n" for row in rows)
    assert read(text) == [(["do", "n't", "#"], ["AUX", "PART", "SYM"])]
    assert read(text, label="XPOS")[0][1] == ["VBP", "RB", "NN"]


def test_ambiguous_columns_need_a_setting(read):
    text = "dogs dog NOUN\nran run VERB\n"
    with pytest.raises(WordlabError, match=r"data.label.*2 is 'dog', 3 is 'NOUN'"):
        read(text)
    assert read(text, label=3) == [(["dogs", "ran"], ["NOUN", "VERB"])]
    with pytest.raises(WordlabError, match="from 1 to 3"):
        read(text, label=4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("left\tO", "left"), "line 3: expected 2 columns, found 1"),
        (CLEAN.replace("!\tO", "!\t0"), "line 5: '!' is tagged '0'"),
        ("Anna runs\tB-PER O\n", "tagged 'B-PER O'"),
        ("Anna\t1\nruns\t-100\n", "numbers from -100 to 1"),
        ("a\tO\n" * 6000, "no sentence break"),
        ("#Paris\n" + CLEAN, "line 1: expected 2 columns, found 1"),
        ("Wort\tKlasse\n" + CLEAN, r"line 1 may be a header .*data\.label='Klasse'"),
        ("Mot\tNature\n" + "le\tDET\nchat\tNOM\n\n" * 101, r"data\.label='Nature'; if not, set data\.label=2"),
        ("word\ttag\n1\tAnna\tNE\n2\tleft\tV\n", "line 2: expected 2 columns, found 3"),
        ('"Anna" "NE"\n"left" "V"\n', """is tagged '"NE"'"""),
        ("1,Anna,B-PER\n1,left,O\n2,Oslo,B-LOC\n", "no sentence break"),
        ("Anna\tB\tPER\nleft\tO\t\n", r"set data\.label"),
        ("".join(f"news\tword{at}\tO\n" for at in range(9)), r"set data\.text"),
        ("Anna\nleft\n", "one column"),
        ("word\ttag\n\tB-PER\n\tO\n", "every token is empty"),
        ('Anna,B-PER\n",O\nleft,O\n",O\n', "line 2: a double quote"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_name_their_place(read, text, message):
    with pytest.raises(WordlabError, match=message):
        read(text)


def test_json_lines(read):
    text = "".join(json.dumps({"id": 1, "tokens": tokens, "ner_tags": tags}) + "\n" for tokens, tags in EXPECTED)
    assert read(text, "data.jsonl") == EXPECTED
    with pytest.raises(WordlabError, match="record 3 has 2 tokens but 1 tags"):
        read(text + '{"tokens": ["a", "b"], "ner_tags": ["O"]}', "data.jsonl")


def test_numbered_tags_need_their_names(read):
    text = '{"tokens": ["Anna", "Berg", "left"], "tags": [1, 2, 0]}'
    with pytest.raises(WordlabError, match=r"data\.tag_names"):
        read(text, "data.jsonl")
    assert read(text, "data.jsonl", tag_names=["O", "B-PER", "I-PER"]) == EXPECTED[:1]
    assert read(CLEAN, tag_names=["O", "B-PER", "I-PER", "B-LOC"]) == EXPECTED
    with pytest.raises(WordlabError, match=r"names already, and data\.tag_names lacks 'B-LOC'"):
        read(CLEAN, tag_names=["O", "B-PER", "I-PER"])


def test_hugging_face_class_numbers_become_names(tmp_path):
    tags = datasets.Sequence(datasets.ClassLabel(names=["O", "B-PER", "I-PER", "B-LOC"]))
    rows = {"tokens": [tokens for tokens, _ in EXPECTED], "ner_tags": [[1, 2, 0], [3, 0]]}
    datasets.Dataset.from_dict(rows).cast_column("ner_tags", tags).to_parquet(tmp_path / "set" / "train.parquet")
    assert read_tagged(tmp_path / "set" / "train.parquet") == EXPECTED
    assert read_tagged(f"hf:{tmp_path / 'set'}@train") == EXPECTED


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("wnut17/wnut17train.conll", 3394, 62730),
        ("wikigold/wikigold.conll.txt", 1696, 39007),
        ("ud-ewt/test.conllu.xz", 2077, 25094),
    ],
)
def test_public_corpora_have_their_published_sizes(shared_data, name, sentences, tokens):
    found = read_tagged(shared_data / name)
    assert (len(found), sum(len(words) for words, _ in found)) == (sentences, tokens)
