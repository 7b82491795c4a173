"""What merged."""

import math
from dataclasses import dataclass

from npexp.errors import require

NEUTRON_STARS = {"bns": (True, True), "nsbh": (False, True), "light_bh": (True, False), "bbh": (False, False)}
LIGHTEST_BLACK_HOLE, HEAVIEST_BLACK_HOLE = 1.0, 5.0
"""The first paper's."""


@dataclass(frozen=True)
class Source:
    """`bns`; `nsbh` or `light_bh`, with the heavier or the lighter body a black hole; or `bbh`."""

    name: str = "bns"
    maximum_black_hole_mass: float | None = None
    """By default 100 M☉ under a mass function, and otherwise 5."""
    minimum_black_hole_mass: float | None = None
    """By default the EOS's maximum mass for `nsbh` and under a mass function, and otherwise 1 M☉."""

    def __post_init__(self) -> None:
        require(self.name in NEUTRON_STARS, f"Unknown source {self.name}; choose from {list(NEUTRON_STARS)}.")
        require(
            self.black_hole_range[0] > 0
            and (
                self.maximum_black_hole_mass is None or self.black_hole_range[0] < self.black_hole_range[1] < math.inf
            ),
            "source.minimum_black_hole_mass must be positive, and below source.maximum_black_hole_mass.",
        )

    @property
    def neutron_stars(self) -> tuple[bool, bool]:
        """Whether the heavier body, and the lighter, is a neutron star."""
        return NEUTRON_STARS[self.name]

    @property
    def stars(self) -> list[int]:
        """The bodies that are neutron stars: 1 is the heavier and 2 the lighter."""
        return [body for body, is_star in enumerate(self.neutron_stars, 1) if is_star]

    @property
    def has_black_hole(self) -> bool:
        return not all(self.neutron_stars)

    @property
    def black_hole_range(self) -> tuple[float, float]:
        """Before any EOS narrows it, or a mass function widens it."""
        low, high = self.minimum_black_hole_mass, self.maximum_black_hole_mass
        return LIGHTEST_BLACK_HOLE if low is None else low, HEAVIEST_BLACK_HOLE if high is None else high
