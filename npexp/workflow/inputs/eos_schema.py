"""The keys of each kind of EOS set, and of each kind of constraint. docs/eos_sets.md explains them."""

import math
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, ClassVar, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from npexp.errors import InputError, require


@dataclass
class ConstraintSchema:
    name: str
    role: ClassVar[str] = "file"

    @property
    def files(self) -> list[str]:
        return []


@dataclass
class PulsarMass(ConstraintSchema):
    mass: float
    error: float
    minimum_mass: float = 1.0


@dataclass
class MaximumMass(ConstraintSchema):
    error: float = 0.0
    minimum: float = 0.0
    maximum: float = math.inf


@dataclass
class MassRadius(ConstraintSchema):
    minimum_mass: float = 1.0
    samples: list[str] = field(default_factory=list)
    layouts: list[str] = field(default_factory=list)
    mixtures: list[Any] = field(default_factory=list)
    role: ClassVar[str] = "mass-radius file"

    @property
    def files(self) -> list[str]:
        return self.samples


@dataclass
class Merger(ConstraintSchema):
    trigger_time: float
    chirp_mass: float
    mixtures: list[Any]


@dataclass
class PressureBand(ConstraintSchema):
    density: list[float] = field(default_factory=list)
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)
    low_file: str | None = None
    high_file: str | None = None
    density_range: list[float] | None = None
    up_to_break: bool = False
    role: ClassVar[str] = "pressure file"

    @property
    def files(self) -> list[str]:
        return list(filter(None, (self.low_file, self.high_file)))


CONSTRAINTS: dict[str, type[ConstraintSchema]] = {
    "pulsar_mass": PulsarMass,
    "m_tov": MaximumMass,
    "mass_radius": MassRadius,
    "merger": Merger,
    "pressure_band": PressureBand,
}


def stated(entry: Any) -> dict[str, Any]:
    require(isinstance(entry, dict), f"A constraint is a mapping with a kind, not {entry}.")
    return {key: value for key, value in entry.items() if value is not None}


def constraint_config(entry: Any) -> ConstraintSchema:
    given = stated(entry)
    kind, own_name = given.pop("kind", None), given.pop("name", None)
    name = own_name or f"{kind} {given}"
    require(str(kind) in CONSTRAINTS, f"The constraint {name} needs a kind: one of {', '.join(CONSTRAINTS)}.")
    keys = {key.name: key.default is key.default_factory is MISSING for key in fields(CONSTRAINTS[kind])[1:]}
    needed, optional = (sorted(key for key in keys if keys[key] == wanted) for wanted in (True, False))
    require(
        given and set(needed) <= set(given) <= set(keys),
        f"The constraint {name} ({kind}) needs {needed} and may have {optional}, not {sorted(given)}.",
    )
    try:
        config = cast(ConstraintSchema, OmegaConf.to_object(OmegaConf.merge(CONSTRAINTS[kind], given | {"name": name})))
    except OmegaConfBaseException as error:
        raise InputError(f"The constraint {name}, {error.full_key}: {str(error).splitlines()[0]}") from error
    # Sets remember this name, so it depends on neither the order nor the spelling of the values.
    values = {key: getattr(config, key) for key in keys if key in given}
    return config if own_name else replace(config, name=f"{kind} {values}")


@dataclass
class FileSet:
    path: str | None = None
    weights: str | None = None


@dataclass
class TabulatedSet:
    names: list[str] | None = None


@dataclass
class DrawnSet:
    size: int = 5000
    seed: int = 0


@dataclass
class MetamodelSet(DrawnSet):
    variant: str = "corrected"


@dataclass
class GaussianProcessSet(DrawnSet):
    beta: float = 0.0
    families: str | None = None
    tables: str | None = None
    scatter: str = "all"


SETS = {"file": FileSet, "tabulated": TabulatedSet, "metamodel": MetamodelSet, "gp": GaussianProcessSet}


@dataclass
class EOSSetConfig(FileSet, TabulatedSet, MetamodelSet, GaussianProcessSet):
    """The group as Hydra sees it. It has every kind's keys, since Hydra overrides only those that exist."""

    name: str = "${hydra:runtime.choices.eos_set}"
    kind: str = "file"
    draw_more: bool = True
    maximum_mass: float = 2.5
    constraints: list[Any] = field(default_factory=list)
    extra_constraints: list[Any] = field(default_factory=list)

    @property
    def entries(self) -> list[dict[str, Any]]:
        """Of all its constraints."""
        return [stated(entry) for entry in (*self.constraints, *self.extra_constraints)]

    def of_its_kind(self) -> Any:
        """With that kind's keys alone. Another kind's key is refused."""
        require(self.kind in SETS, f"Unknown eos_set.kind {self.kind}; choose from {', '.join(SETS)}.")
        keys = {kind: [key.name for key in fields(schema)] for kind, schema in SETS.items()}
        # A variant is let through, as draw_more is, so that one sweep can hold the paper's sets beside others.
        for key in {key for own in keys.values() for key in own} - {*keys[self.kind], "variant"}:
            readers = " or ".join(kind for kind, own in keys.items() if key in own)
            require(
                getattr(self, key) == getattr(EOSSetConfig, key),
                f"eos_set.{key} has no meaning for eos_set={self.name}; it is for sets of the kind {readers}.",
            )
        require(self.seed >= 0, "eos_set.seed must not be negative.")
        return SETS[self.kind](**{key: getattr(self, key) for key in keys[self.kind]})
