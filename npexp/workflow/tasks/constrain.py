"""`task=constrain`: what one event, or a list of them, says about an EOS set."""

from collections.abc import Sequence
from dataclasses import replace

from npexp.inference.analysis.observations import Observation
from npexp.inference.analysis.weighing import weigh
from npexp.inference.analysis.weighing.outcome import Weighing
from npexp.report.eos_posterior import plot_history, ranking, write_posterior
from npexp.report.population_posterior import write_population
from npexp.report.posterior_draws import save_draws
from npexp.workflow.inputs.eos_constraints import constraints_at_hand
from npexp.workflow.inputs.hypotheses import Choices
from npexp.workflow.inputs.observations import (
    get_observation,
    get_unknowns,
    infers_population,
    listed_events,
    possible_sources,
)
from npexp.workflow.inputs.samplers import get_steps
from npexp.workflow.inputs.schema import Config
from npexp.workflow.inputs.workspace import Workspace
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import Summary


def run(job: Job) -> Summary:
    config, workspace = job.config, job.workspace
    steps = get_steps(config, workspace, job.shares_machine)
    choices = Choices.of(config)
    inferred = infers_population(config, choices.population, len(config.events))
    unstated = possible_sources(config, choices, inferred)
    observations = [
        get_observation(event, (source,) if source else unstated, inferred, config, steps, workspace)
        for event, source in listed_events(config)
    ]
    found = weighing_of(observations, bool(config.events), inferred, choices, config, workspace)
    measured = found.summary["status"] == "ok"
    if found.history:
        plot_history(job.folder, found.history, config.task.smallest_effective_size)
    if found.posterior:
        shown = constraints_at_hand(config.eos_set.entries, workspace)
        write_posterior(job.folder, found.posterior, measured, found.error, shown)
    if found.posterior and found.density and measured:
        save_draws(job.folder / "draws.npz", found.posterior, found.density)
    if found.posterior and found.joint and found.population:
        write_population(job.folder, found.joint, found.population, found.posterior.prior)
    return found.summary


def weighing_of(
    observations: Sequence[Observation],
    listed: bool,
    inferred: bool,
    choices: Choices,
    config: Config,
    workspace: Workspace,
) -> Weighing:
    names = [name for own in observations for name in own.names]
    choices = choices.without_events(names, list(filter(None, (own.unnamed_chirp_mass for own in observations))))
    recipe = replace(choices, source=observations[0].sources[0]).recipe(workspace)
    unknowns = get_unknowns(config, workspace) if inferred else None
    found = weigh(observations, recipe, config.task, listed, config.seed, unknowns, choices.more_eoss(workspace))
    summary = found.summary | (ranking(found.posterior, found.error) if found.posterior else {})
    return replace(found, summary=summary | {"notes": [*summary["notes"], *choices.notes]})
