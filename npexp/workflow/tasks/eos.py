"""`task=eos`: an EOS set as a file, a summary and figures."""

from npexp import storage
from npexp.eos.summary import eos_set_notes, summarise
from npexp.report.eos_figures import plot_eos_set
from npexp.workflow.inputs.eos_constraints import constraints_at_hand
from npexp.workflow.inputs.eos_schema import MetamodelSet
from npexp.workflow.inputs.eos_sets import get_matter, without_events
from npexp.workflow.inputs.events import real_names
from npexp.workflow.inputs.metamodel_sets import recipe, sample_files
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import Summary


def run(job: Job) -> Summary:
    config, notes = without_events(job.config.eos_set, real_names(job.config.event))
    eos_set = get_matter(config, job.workspace).required()
    eos_set.save(job.folder / "eos_set.npz")
    if isinstance(own := config.of_its_kind(), MetamodelSet):
        from npexp.eos.metamodel_sets import save_draws  # JAX is slow to import

        found = map(job.workspace.find, sample_files(config.entries))
        hashes = [storage.file_digest(path) if path else "" for path in found]
        save_draws(eos_set, job.folder / "parameter_draws.npz", recipe(own, config.entries), hashes)
    plot_eos_set(eos_set, job.folder, constraints=constraints_at_hand(config.entries, job.workspace))
    return {"status": "ok", **summarise(eos_set), "notes": eos_set_notes(eos_set) + notes}
