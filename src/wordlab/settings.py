"""Types for constructor arguments. A config is checked against them before any data is read."""

from typing import Annotated

from annotated_types import Ge, Gt, Lt

PositiveInt = Annotated[int, Gt(0)]
NonNegativeInt = Annotated[int, Ge(0)]
PositiveFloat = Annotated[float, Gt(0)]
NonNegativeFloat = Annotated[float, Ge(0)]
Fraction = Annotated[float, Ge(0), Lt(1)]

Source = str | list[str] | None
"""Where data comes from: a file, folder or glob, `hf:NAME:CONFIG@SPLIT`, or a list of those."""
