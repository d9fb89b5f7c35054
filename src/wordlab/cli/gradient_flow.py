"""`wordlab gradient-flow`."""

from pathlib import Path
from typing import Annotated

import typer

from wordlab.cli.lines import load_for
from wordlab.cli.tables import print_table
from wordlab.errors import WordlabError


def gradient_flow(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs of recurrent language models.")],
    plot: Annotated[Path | None, typer.Option(help="A new .svg file to draw in.")] = None,
    distance: Annotated[int, typer.Option(min=1, max=1000, help="How many tokens back to look.")] = 50,
) -> None:
    """Measure how the norm of dh_t/dh_k changes with distance, in each layer of each run."""
    from wordlab.reports.html import render
    from wordlab.storage import atomic
    from wordlab.tasks.language_modeling.gradient_flow import Flow, flow_chart

    if plot and plot.suffix.lower() != ".svg":
        raise WordlabError(f"--plot draws SVG, so it takes a name such as {plot.stem}.svg.")
    if plot and plot.exists():
        raise WordlabError(f"{plot} exists already. Choose another name, or remove it.")
    flows: dict[str, Flow] = {}
    for run in runs:
        layers = load_for("gradient_flow", run).gradient_flow(distance)
        flows |= {f"{run}, layer {flow.layer}" if len(layers) > 1 else str(run): flow for flow in layers}
    shown = sorted({at for at in (1, 2, 5, 10, 20) if at < distance} | {distance})
    rows = [[name, *(f"{flow.norms[at]:.2g}" for at in shown), flow.bound] for name, flow in flows.items()]
    print_table(["Tokens back", *map(str, shown), "Elman bound"], rows)
    if plot:
        with atomic(plot) as staging:
            staging.write_text(render("lines.svg", panel=flow_chart(flows)), encoding="utf-8", errors="replace")


COMMANDS = [gradient_flow]
