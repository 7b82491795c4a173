"""What light from a merger adds to its gravitational waves, as a likelihood that is at most one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from npexp.arrays import Array, Columns
from npexp.eos.eos_set import EOSSet
from npexp.eos.fits import EJECTA_FITS
from npexp.errors import require
from npexp.inference.counterpart.ejecta import Ejecta
from npexp.inference.counterpart.viewing import Viewing
from npexp.inference.findings.components import merger_outcome, star_radii
from npexp.priors.sources import Source

_THRESHOLD_SCATTER = 0.05  # M☉


@dataclass(frozen=True)
class Counterpart:
    """False if nothing was seen."""

    ejecta: Ejecta | None = None
    prompt_collapse: bool | None = None
    viewing: Viewing | None = None

    def __bool__(self) -> bool:
        return self.concerns_matter or self.viewing is not None

    @property
    def concerns_matter(self) -> bool:
        return self.ejecta is not None or self.prompt_collapse is not None

    @property
    def key(self) -> list[object]:
        """To add to a key. Empty if nothing was seen."""
        digests = [part.digest if part else None for part in (self.ejecta, self.viewing)]
        return [digests, self.prompt_collapse] if self else []

    def impossibility(self, source: Source) -> str | None:
        """Why this source cannot have had it, if so."""
        if self.ejecta and self.ejecta.detected and not source.stars:
            return f"event.counterpart has ejecta, and source={source.name} leaves no matter."
        if self.prompt_collapse is False and len(source.stars) < 2:
            return f"event.counterpart has no prompt collapse, and source={source.name} has a black hole already."
        return None

    def of_matter(
        self,
        eos_set: EOSSet,
        eos: Array,
        masses: Array,
        choices: Array,
        source: Source,
        spins: Columns | None = None,
        ejecta_fit: str = EJECTA_FITS[0],
    ) -> Array:
        """For binaries as `component_properties` takes them. The fits are carried on beyond their ranges."""
        if self.impossibility(source) or not (self.concerns_matter and source.stars):
            return np.full(len(eos), float(not self.impossibility(source)))
        radii = star_radii(eos_set, eos, masses, choices, source.name)
        outcome, likelihood = merger_outcome(eos_set, eos, masses, radii, spins, ejecta_fit, True), np.ones(len(eos))
        if self.ejecta:
            require(
                outcome, "The ejecta of a hole and a star depend on the hole's spin: weigh this event by its strain."
            )
            likelihood *= self.ejecta.likelihood(outcome["ejecta_mass"], outcome["disc_mass"])
        if self.prompt_collapse is not None and "threshold_mass" in outcome:
            excess = (masses.sum(axis=1) - outcome["threshold_mass"]) / _THRESHOLD_SCATTER
            likelihood *= ndtr(excess if self.prompt_collapse else -excess)
        return np.nan_to_num(likelihood)


UNSEEN = Counterpart()
