"""Numbers and settings as they are written out."""

import json
import math
import re
from typing import Any


def number(value: object) -> str:
    """About four significant digits for a score. Anything else as it is."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "-" if value is None else str(value)
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3g}" if 0 < abs(value) < 1e-3 or abs(value) >= 1e12 else f"{value:,.{decimals(value)}f}"


def decimals(value: float) -> int:
    return 4 if abs(value) <= 1 else 3 if abs(value) < 10 else 2 if abs(value) < 1000 else 0


def beside(value: float, score: float, sign: str = "") -> str:
    """A spread or a difference, with as many decimals as the score that it belongs to."""
    if math.isfinite(score) and (0 < abs(score) < 1e-3 or abs(score) >= 1e12):
        return f"{value:{sign}.2g}"
    return f"{value:{sign},.{decimals(score)}f}"


def finite(value: Any) -> Any:
    """A score as JSON can hold it: one that is infinite or undefined becomes null."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def one_line(text: str) -> str:
    """Text with no line breaks, and none of the codes that a terminal would act on."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def setting(value: object) -> str:
    """A value as it is typed in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(setting, value))}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
