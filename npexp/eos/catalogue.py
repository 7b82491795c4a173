"""Named EOSs, by composition and family."""

from npexp.eos.lal_tables import lal_table
from npexp.eos.matter import Matter
from npexp.eos.polytropes import piecewise_polytrope

# Table 7 of Essick, Landry and Holz (arXiv:1910.09740), as far as lalsuite's tables and the fits below reach.
CATALOGUE = {
    "hadronic": {
        "bsk": ("BSK20", "BSK21", "BSk22", "BSk23", "PCP_BSK24_BSK24", "BSk25", "BSk26"),
        "bsr": ("BSR2", "BSR6"),
        "dd": ("GPPVA_DD2_BSK24", "DDHd", "GPPVA_DDME2_BSK24"),
        "eng": ("ENG",),
        "gm": ("XMLSLZ_GM1_BSK24",),
        "kde": ("KDE0V", "KDE0V1"),
        "mpa": ("MPA1",),
        "nl": ("XMLSLZ_NL3_BSK24",),
        "r": ("RS",),
        "sk": ("SK255", "SK272", "SKI2", "SKI3", "SKI4", "SKI5", "SKI6", "SKMP", "SKOP"),
        "sly": ("SLY230A", "SLY2", "SLY9", "SLY"),
        "tm": ("XMLSLZ_TM1_BSK24",),
    },
    "hyperonic": {"bsr": ("BSR2Y", "BSR6Y"), "dd": ("DDME2Y",), "h": ("H4",), "nl": ("NL3Y",)},
    "quark": {"alf": ("ALF2", "ALF4"), "hqc": ("HQC18",)},
}
# log10 p1 and three indices, from Kumar and Landry 2019 (Phys. Rev. D 99, 123026) as listed in StructureSolver.jl.
FITS = {
    "BSk22": (34.593, (3.147, 2.865, 2.668)),
    "BSk23": (34.571, (3.285, 2.954, 2.659)),
    "BSk25": (34.525, (3.747, 3.067, 2.417)),
    "BSk26": (34.381, (3.141, 3.193, 3.040)),
    "BSR2": (34.661, (3.310, 2.951, 2.271)),
    "BSR6": (34.664, (3.028, 3.046, 2.224)),
    "DDHd": (34.597, (3.573, 2.649, 2.346)),
    "BSR2Y": (34.676, (3.378, 2.216, 1.892)),
    "BSR6Y": (34.678, (3.075, 2.257, 1.915)),
    "DDME2Y": (34.679, (3.723, 2.376, 2.081)),
    "NL3Y": (34.810, (3.092, 2.222, 2.214)),
}
IN_LALSUITE = sorted({name for group in CATALOGUE.values() for names in group.values() for name in names} - set(FITS))


def catalogue_table(name: str) -> Matter:
    return piecewise_polytrope(name, *FITS[name]) if name in FITS else lal_table(name)
