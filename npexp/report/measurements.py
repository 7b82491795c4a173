"""The measurements that an EOS set is weighed by, drawn over its figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npexp.eos.constraints import Constraint, MassRadius, PressureBand, PulsarMass
from npexp.eos.units import NUCLEAR_NUMBER_DENSITY
from npexp.report.figures import COLOURS, LEVELS, enclosing
from npexp.report.names import as_plain_label

_RADII, _MASSES = np.meshgrid(np.linspace(7, 22, 150), np.linspace(0.8, 2.8, 150))


def draw_measurements(axes: Any, constraints: Sequence[Constraint], name: str) -> None:
    """Those that have a place on the figure of this name."""
    colours = [colour for colour in COLOURS[1:] if colour != COLOURS[3]]
    for number, own in enumerate(constraints):
        colour, label = colours[number % len(colours)], as_plain_label(own.name)
        band: dict[str, Any] = {"color": colour, "alpha": 0.3, "linewidth": 0}
        if isinstance(own, PulsarMass) and name == "mass_radius":
            axes.axhspan(own.mass - own.error, own.mass + own.error, label=f"{label}, 1σ", **band)
        elif isinstance(own, MassRadius) and name == "mass_radius":
            density = np.mean([group.density(_MASSES.ravel(), _RADII.ravel()) for group in own.groups], axis=0)
            level = enclosing(density, LEVELS[-1:])
            axes.contour(_RADII, _MASSES, density.reshape(_RADII.shape), level, colors=colour, linewidths=1.2)
            axes.plot([], color=colour, linewidth=1.2, label=f"{label}, {LEVELS[-1]:.0%}")
        elif isinstance(own, PressureBand) and name == "pressure":
            density, pressure = np.vstack([own.low, own.high[::-1]]).T
            axes.fill(density / NUCLEAR_NUMBER_DENSITY, pressure, label=label, **band | {"alpha": 0.5})
