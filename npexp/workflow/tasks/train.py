"""`task=train`: one hypothesis's flow."""

import numpy as np

from npexp.errors import require
from npexp.report.figures import corner_plot
from npexp.workflow.inputs.events import real_names
from npexp.workflow.inputs.hypotheses import Choices, flow_settings, get_flow
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import Summary

_PLOTTED_DRAWS = 20_000


def run(job: Job) -> Summary:
    require(job.config.population.informed, "population=uninformed has no flow to train.")
    config, settings = job.config, flow_settings(job.config.flow_arch)
    choices = Choices.of(config).without_events(real_names(config.event))
    direct = choices.recipe(job.workspace).direct
    flow = get_flow(settings, config.seed, job.workspace, job.tracker.log_metrics, direct)
    flow.save(job.folder / "flow.npz")
    rng = np.random.default_rng(job.config.seed)
    draws = {"flow": flow.sample(_PLOTTED_DRAWS, rng), "direct sum": direct.sample(_PLOTTED_DRAWS, rng)}
    corner_plot(job.folder / "corner.png", draws, list(draws["flow"]))
    return {"status": "ok", "flow": flow.summary(), "notes": list(choices.notes)}
