"""`task=eos`: an EOS set as a file, a summary and figures."""

from npexp import storage
from npexp.eos.summary import eos_set_notes, summarise
from npexp.report.eos_figures import plot_eos_set
from npexp.workflow.eos_sets import get_eos_set, recipe, sample_files, without_own_event
from npexp.workflow.job import Job
from npexp.workflow.summaries import Summary


def run(job: Job) -> Summary:
    job, notes = without_own_event(job)
    eos_set = get_eos_set(job)
    eos_set.save(job.folder / "eos_set.npz")
    if job.config.eos_set.kind == "metamodel":
        from npexp.eos.metamodel_sets import save_draws  # JAX is slow to import

        found = map(job.find, sample_files(job.config.eos_set))
        hashes = [storage.file_digest(path) if path else "" for path in found]
        save_draws(eos_set, job.folder / "parameter_draws.npz", recipe(job.config.eos_set), hashes)
    plot_eos_set(eos_set, job.folder)
    return {"status": "ok", **summarise(eos_set), "notes": eos_set_notes(eos_set) + notes}
