"""Numbers as text, with the digits that they deserve."""

import math
import re

INTERVAL_TEXT = re.compile(r"(-?[\d.]+) (\+[\d.]+) (-[\d.]+)( \(.*\))?")
"""What `interval` writes, for those that set it with sub- and superscripts."""


def with_error(value: float | None, error: float | None, decimals: int = 2) -> str:
    """An error that is too small to show is left out."""
    if value is None or math.isnan(value):
        return ""
    if not (error or 0) >= 0.5 * 10 ** -(decimals + 1):
        return f"{value:.{decimals}f}"
    decimals += (error or 0) < 0.5 * 10**-decimals
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def probability(value: float | None, error: float | None = None) -> str:
    if value is None or math.isnan(value):
        return ""
    if value == 0 or not 0.001 <= value <= 0.999:
        return "0" if value == 0 else "< 0.001" if value < 0.5 else "> 0.999"
    return with_error(value, error, 3)


def stated(name: str, text: str) -> str:
    """As an equation, or an inequality."""
    return f"{name} {text}" if text.startswith(("<", ">")) else f"{name} = {text}"


def interval(found: dict[str, float] | None, low: str = "q05", high: str = "q95") -> str:
    """The median, and the distances to the ends, to two digits of the half-width. If most of it is zero, its end."""
    if not found:
        return ""
    median, width, share = found["median"], found[high] - found[low], found.get("share", 1.0)
    among = f" (in {max(math.floor(100 * share), 1)}% of samples)" if share < 0.995 else ""
    if width <= 1e-9 * abs(median):
        return f"{float(f'{median:.4g}'):g}{among}"
    decimals = max(0, 1 - math.floor(math.log10(width / 2)))
    if found[low] == 0 and not round(median, decimals):
        return f"< {found[high]:.{decimals}f}{among}"
    return f"{median:z.{decimals}f} +{found[high] - median:.{decimals}f} -{median - found[low]:.{decimals}f}{among}"


def number(value: float | None, form: str = ".0f") -> str:
    return "" if value is None or math.isnan(value) else format(value, form)
