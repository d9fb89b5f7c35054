"""Tables for the terminal."""

import re
from collections.abc import Iterable, Sequence

from wordlab.errors import printable
from wordlab.reports.text import number


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints rows with numbers on the right. Cells are shown as text, never as markup or escape codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, column in enumerate(columns):
        numeric = any(isinstance(row[at], int | float) for row in rows)
        table.add_column(Text(printable(column)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(number(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # a pipe has no edge to wrap at
    with console.capture() as shown:
        console.print(table)
    print(re.sub(" +$", "", shown.get(), flags=re.MULTILINE), end="")
