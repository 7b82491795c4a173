"""One hypothesis on one event, as every sampler receives it."""

from dataclasses import dataclass
from functools import cached_property

from npexp.eos.fits import EJECTA_FITS, check_ejecta_fit
from npexp.errors import require
from npexp.gw.event import Event
from npexp.gw.model import Model
from npexp.inference.target.space import Box, support_box
from npexp.priors.common import CommonPriors
from npexp.priors.direct import DirectPrior
from npexp.priors.prior import Prior

_LONGEST_TIME_PRIOR = 2.0


@dataclass(frozen=True)
class Problem:
    event: Event
    prior: Prior
    common: CommonPriors
    direct: DirectPrior | None = None
    """If `prior` is a flow, the sum that it approximates. The evidence is corrected to this."""
    ejecta_fit: str = EJECTA_FITS[0]

    def __post_init__(self) -> None:
        check_ejecta_fit(self.ejecta_fit)
        require(
            not Model.of(self.event).only_for_nsbh or self.prior.source.name == "nsbh",
            f"{self.event.waveform} models a black hole with a lighter star, so it cannot serve "
            f"source={self.prior.source.name}. XPHM_matter serves every source.",
        )
        (start, end), (first, last) = self.common.limits("geocent_time"), self.event.segment.untapered
        require(
            first <= start and end <= last,
            f"The prior on geocent_time, GPS {start:.3f} to {end:.3f}, reaches outside the untapered part of the "
            f"segment, GPS {first:.3f} to {last:.3f}.",
        )
        require(
            end - start <= _LONGEST_TIME_PRIOR, f"The prior on geocent_time may span at most {_LONGEST_TIME_PRIOR:g} s."
        )

    @cached_property
    def box(self) -> Box | None:
        """None if the hypothesis gives the chirp-mass window no weight."""
        return support_box(self.prior, self.common, self.event.chirp_mass)
