"""What merged."""

from dataclasses import dataclass

from npexp.errors import require

NEUTRON_STARS = {"bns": (True, True), "nsbh": (False, True), "light_bh": (True, False), "bbh": (False, False)}


@dataclass(frozen=True)
class Source:
    """`bns`; `nsbh` or `light_bh`, with the heavier or the lighter body a black hole; or `bbh`."""

    name: str = "bns"
    maximum_black_hole_mass: float = 5.0

    def __post_init__(self) -> None:
        require(self.name in NEUTRON_STARS, f"Unknown source {self.name}; choose from {list(NEUTRON_STARS)}.")

    @property
    def neutron_stars(self) -> tuple[bool, bool]:
        """Whether the heavier body, and the lighter, is a neutron star."""
        return NEUTRON_STARS[self.name]

    @property
    def has_black_hole(self) -> bool:
        return not all(self.neutron_stars)

    def require_priors(self) -> None:
        require(
            self.neutron_stars[1],
            f"source={self.name} has no mass prior: it serves only task=constrain with flat masses.",
        )
