"""From an EOS set's config to the set."""

from npexp.eos.eos_set import EOSSet
from npexp.eos.files import read_eos_set
from npexp.eos.tabulated import tabulated_set
from npexp.errors import InputError
from npexp.workflow.job import Job


def get_eos_set(job: Job) -> EOSSet:
    config = job.config.eos_set
    if config.kind == "tabulated":
        return job.cache.get("eos_set", "tabulated", tabulated_set, EOSSet.load)
    if not config.path:
        raise InputError("eos_set.path must name a file or a folder.")
    return read_eos_set(job.input(config.path, "EOS set"), config.weights)
