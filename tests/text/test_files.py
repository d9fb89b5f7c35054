import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from wordlab import WordlabError
from wordlab.text.files import find_files, read_blocks, read_lines

TEXT = "première ligne\n\nдва\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.txt", TEXT.encode("utf-8-sig")),
        ("windows.txt", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("big-endian.txt", ("\ufeff" + TEXT).encode("utf-16-be")),
        ("old-mac.txt", TEXT.replace("\n", "\r").encode()),
        ("wide.txt", TEXT.encode("utf-32")),
        ("doubled.txt", TEXT.replace("\n", "\r\r\n").encode()),
        ("stray.txt", TEXT.replace(" ", "\r").encode()),
        ("joined.txt", TEXT.replace("два", "\ufeffдва").encode("utf-8-sig")),
        ("no-final-newline.txt", TEXT.rstrip().encode()),
        ("a.txt.gz", gzip.compress(TEXT.encode("utf-8-sig"))),
        ("a.txt.BZ2", bz2.compress(TEXT.encode())),
        ("a.txt.xz", lzma.compress(TEXT.encode("utf-16"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_way_of_saving_gives_the_same_lines(name, content):
    Path(name).write_bytes(content)
    assert list(read_lines(name)) == ["première ligne", "", "два"]


def test_another_encoding_is_named_never_guessed():
    Path("old.txt").write_bytes(("plain\n" * 5000 + "café\n").encode("cp1252"))
    with pytest.raises(WordlabError, match=r"old.txt, line 5001.*data.encoding"):
        list(read_lines("old.txt"))
    with pytest.raises(WordlabError, match=r"old.txt, line 5001.*data.encoding"):
        list(read_blocks("old.txt", "utf-8", 1000))
    assert list(read_lines("old.txt", "cp1252"))[-1] == "café"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.gz", gzip.compress(TEXT.encode() * 100)[:30], "cut.gz cannot be read"),
        ("not.xz", b"plain text that is long enough", "not.xz cannot be read"),
        ("picture.txt", b"GIF89a\0\0\1", "line 1, is not utf-8 text, or holds a NUL"),
    ],
    ids=["truncated", "misnamed", "binary"],
)
def test_damaged_files(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(WordlabError, match=message):
        list(read_lines(name))


def test_folders_and_globs():
    for name in ["d/b.txt", "d/a[1].txt", "d/deep/c.md", "d/.DS_Store", "d/.git/config"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    assert find_files("d") == [Path("d/a[1].txt"), Path("d/b.txt"), Path("d/deep/c.md")]
    assert find_files("d/**/*.md") == [Path("d/deep/c.md")]
    assert find_files("d/a[1].txt") == [Path("d/a[1].txt")]
    with pytest.raises(WordlabError, match="no such file"):
        find_files("d/*.csv")
