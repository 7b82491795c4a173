"""From `event.chirp_mass`, a rough value or a window, to a window."""

from npexp.errors import require
from npexp.gw.event import check_range
from npexp.gw.segment import chirp_mass_window
from npexp.workflow.inputs.schema import EventConfig


def is_rough(config: EventConfig) -> bool:
    return isinstance(config.chirp_mass, int | float)


def window_of(config: EventConfig, widest: bool = False) -> tuple[float, float]:
    given = config.chirp_mass
    require(
        is_rough(config) or (isinstance(given, list) and all(isinstance(end, int | float) for end in given)),
        "event.chirp_mass must be a rough value or a window [low, high], in the detector frame.",
    )
    window = chirp_mass_window(given, widest) if is_rough(config) else tuple(map(float, given))
    check_range(window, "event.chirp_mass")
    return window[0], window[1]
