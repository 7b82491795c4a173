"""Whole commands at the usual size and at ten times that."""

import shutil

from measure import npexp

from npexp.workflow.jobs.tracking import Tracker

DIRECT = ["prior=direct", "eos_set.size=5000"]
SMALL = ["event.duration=4", "event.minimum_frequency=110", "population=uninformed"]


def compare(name, usual, large):
    print(f"{name}\n  usual {usual}\n  × 10  {large}   {large.cpu / usual.cpu:.1f} times the CPU time", flush=True)


def run(folder):
    sizes = [npexp(folder, "task=eos", f"eos_set.size={size}") for size in (5000, 50_000)]
    compare("Drawing 5,000 EOSs", *sizes)
    compare("A hypothesis on a new event of 16 s", *(npexp(folder, *DIRECT, f"event.duration={s}") for s in (16, 160)))
    explored = [*DIRECT, "event.duration=16", "population=gaussian"]
    compare(
        "A further hypothesis with 5,000 EOSs", *(npexp(folder, *explored, f"eos_set.size={s}") for s in (5000, 50_000))
    )
    weights = [*explored, "task=constrain"]
    compare("5,000 EOSs weighed by the strain", *(npexp(folder, *weights, f"eos_set.size={s}") for s in (5000, 50_000)))
    samples = (npexp(folder, *explored, f"sampler.effective_samples={count}") for count in (3001, 30_010))
    compare("3,000 effective samples", *samples)
    means = [",".join(f"[{1.3 + 0.001 * (count + i):.3f}]" for i in range(count)) for count in (3, 30)]
    compare("A sweep of 3 hypotheses", *(npexp(folder, "-m", *explored, f"population.means={own}") for own in means))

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
