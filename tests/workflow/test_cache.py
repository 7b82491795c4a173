"""A cache entry's key is what its step reads, and nothing else."""

from dataclasses import replace

import numpy as np
from cases import QUICK, configured_job, toy_set

from npexp.workflow.jobs import cache
from npexp.workflow.jobs.provenance import versions
from npexp.workflow.tasks import infer


def test_keys_follow_the_libraries_of_their_step_and_not_the_source(monkeypatch):
    def changed_by(**upgrade):
        before = {step: cache.step_key(step) for step in cache.STEPS}
        with monkeypatch.context() as patch:
            patch.setattr(cache, "versions", lambda: versions() | upgrade)
            return {step for step in cache.STEPS if cache.step_key(step) != before[step]}

    assert changed_by(source_hash="edited", npexp="99", mlflow="99") == set()
    assert changed_by(matplotlib="99") == {"event_figure"}
    assert changed_by(lalsuite="99") == set(cache.STEPS) - {"flow", "event_figure"}


def test_other_radii_give_other_results_and_another_name_costs_nothing(tmp_path):
    eos_set, radii = toy_set(), []
    for number, shift in enumerate((0.0, 1.5)):
        replace(eos_set, stars=eos_set.stars | {"radius": eos_set.stars["radius"] + shift}).save(tmp_path / "toy.npz")
        hypothesis = ["population=uniform", "prior=direct", "eos_set=file", f"eos_set.path={tmp_path / 'toy.npz'}"]
        job = configured_job(tmp_path, *QUICK, *hypothesis, f"event.name=name{number}")
        radii.append(infer.run(job)["parameters"]["radius_1"]["median"])
    assert np.diff(radii).round(4) == 1.5
    counts = {step.name: len(list(step.glob("*.npz"))) for step in (tmp_path / "outputs/cache").iterdir()}
    assert (counts["event"], counts["survey"], counts["result"]) == (1, 1, 2)
