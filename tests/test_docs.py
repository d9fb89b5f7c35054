"""The commands and the Python in the manual run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def test_the_configuration_page(cli):
    page = ROOT / "docs" / "configuration.md"
    commands = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    assert commands
    for _, *arguments in commands:
        result = cli(*arguments)
        assert result.exit_code == 0, (arguments, result.stderr)
    (code,) = blocks(page, "python")
    exec(code, {})

    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/wide.yaml").write_text(blocks(page, "yaml")[0])
    assert "dim: 300" in cli("train", "--config-dir", "my_conf", "experiment=wide", "--cfg", "job").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+\.(?:md|png|py|yaml)|\.\./[^)#\s]+)", page.read_text(encoding="utf-8")
    )
    assert [link for link in links if not (page.parent / link).exists()] == []
