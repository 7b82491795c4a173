"""`task=eos`: an EOS set as a file, a summary and figures."""

from npexp.eos.summary import few_eoss_notes, summarise
from npexp.report.eos_figures import plot_eos_set
from npexp.workflow.eos_sets import get_eos_set, recipe
from npexp.workflow.job import Job
from npexp.workflow.summaries import Summary


def run(job: Job) -> Summary:
    eos_set = get_eos_set(job)
    eos_set.save(job.folder / "eos_set.npz")
    if job.config.eos_set.kind == "metamodel":
        from npexp.eos.metamodel_sets import save_draws  # JAX is slow to import

        save_draws(eos_set, job.folder / "parameter_draws.npz", recipe(job.config.eos_set))
    plot_eos_set(eos_set, job.folder)
    return {"status": "ok", **summarise(eos_set), "notes": few_eoss_notes(eos_set)}
