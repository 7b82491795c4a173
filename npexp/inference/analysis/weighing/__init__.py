"""What one event, or a list of them, says about an EOS set."""

from collections.abc import Sequence
from dataclasses import replace

from npexp.eos.constraints import check_not_repeated
from npexp.eos.interest import MoreEOSs
from npexp.errors import require
from npexp.inference.analysis.hypothesis import Recipe, require_unseen
from npexp.inference.analysis.observations import Observation
from npexp.inference.analysis.weighing.fixed_masses import with_fixed_masses
from npexp.inference.analysis.weighing.outcome import Weighing
from npexp.inference.analysis.weighing.refilling import with_enough_eoss
from npexp.inference.analysis.weighing.with_population import JointWeighing, Unconverged, Unknowns
from npexp.inference.settings import WeighingSettings


def weigh(
    observations: Sequence[Observation],
    recipe: Recipe,
    settings: WeighingSettings,
    listed: bool,
    seed: int = 0,
    unknowns: Unknowns | None = None,
    more_eoss: MoreEOSs | None = None,
) -> Weighing:
    """Each observation's sources take the place of the recipe's. Events that are `listed` are of one population, which
    is inferred if its `unknowns` are given."""
    names, first = [name for own in observations for name in own.names], observations[0]
    check_not_repeated(names)
    require_unseen(names, "population", recipe.binaries.conditioned_on)
    for own in observations:
        reasons = list(map(own.counterpart.impossibility, own.sources))
        require(not all(reasons), f"{own.label}: {reasons[0]}")
    require(settings.mass_prior in (None, "flat", "population"), "task.mass_prior must be flat or population.")
    under = (
        JointWeighing(observations, recipe, settings, unknowns, seed).under
        if unknowns
        else with_fixed_masses(observations, recipe, settings, listed, seed)
    )
    eos_set = recipe.matter.required()
    check_not_repeated([*eos_set.conditioned_on, *names])
    try:
        found = with_enough_eoss(under, eos_set, more_eoss, settings.smallest_effective_size)
    except Unconverged as error:
        found = Weighing({"status": "unconverged", "reason": str(error), "parameters": {}, "notes": []})
    event = f"{len(observations)} events" if len(observations) > 1 else first.label
    return replace(found, summary=found.summary | {"event": event, "infer_population": bool(unknowns)})
