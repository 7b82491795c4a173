"""`task=train`: one hypothesis's flow."""

import numpy as np

from npexp.errors import require
from npexp.report.figures import corner_plot
from npexp.workflow.eos_sets import without_own_event
from npexp.workflow.hypotheses import flow_summary, get_direct_prior, get_flow
from npexp.workflow.job import Job
from npexp.workflow.summaries import Summary

_PLOTTED_DRAWS = 20_000


def run(job: Job) -> Summary:
    require(job.config.population.informed, "population=uninformed has no flow to train.")
    job.config.flow_arch.check()
    job, notes = without_own_event(job)
    direct = get_direct_prior(job)
    flow = get_flow(job, direct)
    flow.save(job.folder / "flow.npz")
    rng = np.random.default_rng(job.config.seed)
    draws = {"flow": flow.sample(_PLOTTED_DRAWS, rng), "direct sum": direct.sample(_PLOTTED_DRAWS, rng)}
    corner_plot(job.folder / "corner.png", draws, list(draws["flow"]))
    return {"status": "ok", "flow": flow_summary(flow), "notes": notes}
