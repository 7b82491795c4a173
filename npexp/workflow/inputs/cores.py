"""How many cores a job takes, unless `workers` says. Light to import."""

_MOST_SAMPLER_CORES = 4  # a batch of waveforms is too small to keep many busy


def cores(workers: int | None, shares_machine: bool = False) -> int:
    from joblib import cpu_count

    return workers or (1 if shares_machine else int(cpu_count()))


def sampler_cores(workers: int | None, shares_machine: bool = False) -> int:
    return workers or min(cores(workers, shares_machine), _MOST_SAMPLER_CORES)
