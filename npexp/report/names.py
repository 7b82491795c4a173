"""How quantities and sources are written for people: as text, with `_` before a subscript, and as LaTeX."""

import textwrap
from typing import NamedTuple

_SOLAR, _LEGEND_WIDTH = "M☉", 32
_UNITS_IN_TEX = {_SOLAR: r"$M_\odot$", "MeV/fm³": "MeV/fm$^3$", "g/cm³": "g/cm$^3$"}


class Quantity(NamedTuple):
    symbol: str
    tex: str
    unit: str = ""

    @property
    def header(self) -> str:
        return f"{self.symbol} [{self.unit}]" if self.unit else self.symbol

    @property
    def label(self) -> str:
        """For matplotlib and for LaTeX."""
        return f"{self.tex} [{_UNITS_IN_TEX.get(self.unit, self.unit)}]" if self.unit else self.tex


def _in_words(words: str, unit: str = "") -> Quantity:
    return Quantity(words, words, unit)


def _of_body(body: int) -> dict[str, Quantity]:
    return {
        f"mass_{body}_source": Quantity(f"m_{body}", f"$m_{body}$", _SOLAR),
        f"lambda_{body}": Quantity(f"Λ_{body}", rf"$\Lambda_{body}$"),
        f"radius_{body}": Quantity(f"R_{body}", f"$R_{body}$", "km"),
        f"spin_{body}z": Quantity(f"χ_{body}z", rf"$\chi_{{{body}z}}$"),
        f"central_density_{body}": Quantity(f"ρ_c{body}", rf"$\rho_{{c,{body}}}$", "g/cm³"),
    }


def _of_peak(peak: int) -> dict[str, Quantity]:
    return {
        f"population.means.{peak - 1}": Quantity(f"μ_{peak}", rf"$\mu_{peak}$", _SOLAR),
        f"population.widths.{peak - 1}": Quantity(f"σ_{peak}", rf"$\sigma_{peak}$", _SOLAR),
        f"population.fractions.{peak - 1}": _in_words(f"Share of peak {peak}"),
    }


QUANTITIES = {
    **_of_body(1),
    **_of_body(2),
    "chirp_mass_source": Quantity("M_c", r"$\mathcal{M}$", _SOLAR),
    "chirp_mass": Quantity("M_c,det", r"$\mathcal{M}^\mathrm{det}$", _SOLAR),
    "mass_ratio": Quantity("q", "$q$"),
    "chi_eff": Quantity("χ_eff", r"$\chi_\mathrm{eff}$"),
    "luminosity_distance": Quantity("d_L", "$d_L$", "Mpc"),
    "lambda_tilde": Quantity("Λ̃", r"$\tilde\Lambda$"),
    "delta_lambda_tilde": Quantity("δΛ̃", r"$\delta\tilde\Lambda$"),
    "remnant_mass": _in_words("Matter outside", _SOLAR),
    "ejecta_mass": _in_words("Dynamical ejecta", _SOLAR),
    "ejecta_speed": _in_words("Ejecta speed", "c"),
    "disc_mass": _in_words("Disc", _SOLAR),
    "m_tov": Quantity("M_TOV", r"$M_\mathrm{TOV}$", _SOLAR),
    "radius_1.4": Quantity("R_1.4", "$R_{1.4}$", "km"),
    "lambda_1.4": Quantity("Λ_1.4", r"$\Lambda_{1.4}$"),
    "baryon_mass_1.4": Quantity("M_b,1.4", "$M_{b,1.4}$", _SOLAR),
    "moment_of_inertia_1.4": Quantity("I_1.4", "$I_{1.4}$"),
    "central_density_1.4": Quantity("ρ_c,1.4", r"$\rho_{c,1.4}$", "g/cm³"),
    **{
        f"pressure_{n}_rho_nuc": Quantity(f"p({n}ρ_nuc)", rf"$p({n}\rho_\mathrm{{nuc}})$", "MeV/fm³") for n in (1, 2, 6)
    },
    **{name: quantity for peak in range(1, 10) for name, quantity in _of_peak(peak).items()},
    "population.low_cut": _in_words("Low cut", _SOLAR),
    "population.low_slope": _in_words("Low slope"),
    "population.high_slope": _in_words("High slope"),
    "population.gap_start": _in_words("Gap start", _SOLAR),
    "population.gap_end": _in_words("Gap end", _SOLAR),
    "population.gap_depth": _in_words("Gap depth"),
    "population.pairing_exponent": _in_words("Pairing exponent"),
    "population.heaviest_star": _in_words("Heaviest star", _SOLAR),
    "log10_bayes_factor": Quantity("log_10 B", r"$\log_{10} B$"),
}
HEADERS_IN_TEX = {own.symbol: own.tex for own in QUANTITIES.values()} | {
    own.header: own.label for own in QUANTITIES.values()
}
OF_THE_BINARY = ("mass_1_source", "mass_2_source", "mass_ratio", "chi_eff", "luminosity_distance")
OF_ITS_MATTER = ("lambda_tilde", "radius_1", "radius_2", "remnant_mass", "ejecta_mass", "disc_mass")
OF_THE_EOS = ("m_tov", "radius_1.4", "lambda_1.4", *(f"pressure_{n}_rho_nuc" for n in (1, 2, 6)))
HEADLINE_PARAMETERS = (*OF_THE_BINARY, *OF_ITS_MATTER, *OF_THE_EOS[:3])

SOURCES = {"bns": "BNS", "nsbh": "NSBH", "light_bh": "NSBH with a lighter hole", "bbh": "BBH"}
CLASS_LABELS = {"bns": "BNS", "nsbh": "NSBH", "bbh": "BBH", "neutron_star": "a neutron star"}
GROUP_HEADERS = {"event": "Event", "source": "Source", "population": "Population", "eos_set": "EOS set"}


def quantity(name: str) -> Quantity:
    return QUANTITIES.get(name) or _in_words(name.replace("_", " "))


def as_plain_label(text: str) -> str:
    """For a legend, in which a name is no formula."""
    return textwrap.fill(text, _LEGEND_WIDTH).replace("$", r"\$")
