"""Whole commands at the usual size and at ten times that."""

import shutil

from measure import npexp
from simulated import option

from npexp.workflow.jobs.tracking import Tracker

SMALL = ["event.duration=4", "event.minimum_frequency=110", "population=uninformed"]


def compare(name, usual, large):
    print(f"{name}\n  usual {usual}\n  × 10  {large}   {large.wall / usual.wall:.1f} times as long", flush=True)


def run(folder):
    sizes = [npexp(folder, "task=eos", f"eos_set.size={size}") for size in (5000, 50_000)]
    compare("Drawing 5,000 EOSs", *sizes)
    event = [*option(folder, "bns"), "prior=direct"]
    usual = npexp(folder, *event)
    compare("A hypothesis on a new event of 16 s", usual, npexp(folder, *event, "event.duration=160"))
    compare("The same at its SNR", usual, npexp(folder, *event, "event.injection.luminosity_distance=19"))
    further = [*event, "population=double_gaussian"]
    compare("A further one with 5,000 EOSs", *(npexp(folder, *further, f"eos_set.size={s}") for s in (5000, 50_000)))
    pairings = [",".join(f"{0.01 * (count + i):.2f}" for i in range(count)) for count in (3, 30)]
    sweeps = (npexp(folder, "-m", *event, f"population.pairing_exponent={own}") for own in pairings)
    compare("A sweep of 3 hypotheses", *sweeps)

    shutil.rmtree(folder / "outputs")
    npexp(folder, "-m", *SMALL)
    tracker, stored, costs = Tracker(folder / "outputs"), 0, []
    for wanted in (100, 1000):
        for _ in range(wanted - stored):
            tracker.start("filler", folder)
            tracker.log(params={f"key_{i}": i for i in range(100)}, tags={"task": "infer"})
            tracker.finish([], failed=False)
        stored = wanted
        costs.append((npexp(folder, *SMALL), npexp(folder, "task=report")))
    compare("A cached job, with 100 runs in the store", costs[0][0], costs[1][0])
    compare("task=report, with 100 runs in the store", costs[0][1], costs[1][1])
