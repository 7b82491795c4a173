"""Are the defaults right? The error of an EOS set's draw, noise alone, and a campaign of all three sources.

python benchmarks/defaults.py FOLDER [draws noise campaign] [overrides]
"""

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import REFERENCE, SHARED, npexp, summaries
from omegaconf import OmegaConf

import npexp as library
from npexp.errors import InputError
from npexp.parallel import each

DRAWS, SOURCES = 20, ("bns", "nsbh", "bbh")
CHIRP_MASSES = (1.2, 2.0, 3.6, 7.0, 28.0)
# Seconds into each stretch of real noise, clear of its merger.
OFFSETS, SIMULATED_NOISE = (12.4, 20.4, 84.2, 96.3), 180
# Noise needs only a rough evidence to be told from a signal.
ROUGH = {"effective_samples": 100, "target_error": 0.3}
CAMPAIGN = [
    "task=campaign",
    f"campaign.sources=[{','.join(SOURCES)}]",
    "campaign.snr_threshold=10",
    "event.duration=16",
]
# They make about a third of the detections each source.
ODDS = ["odds.bns=43", "odds.nsbh=69", "odds.bbh=1"]


def draws(folder, overrides):
    hypothesis = ["event=ref_gw230529", "source=bns", "population=uniform", "eos_set=psrs", "prior=direct"]
    sweep = [f"eos_set.seed=range(0,{DRAWS})", "hydra.sweep.dir=draws"]
    cost = npexp(folder, "-m", *REFERENCE, *hypothesis, *sweep, *overrides, paper=False)
    runs = [run for run in summaries(folder / "draws") if run["status"] == "ok"]
    values, errors = np.array([(run["ln_bayes_factor"], run["ln_bayes_factor_error"]) for run in runs]).T
    scatter, error = values.std(ddof=1), np.sqrt(np.mean(errors**2))
    print(f"draws: {cost} {len(runs)} of {DRAWS} ok; ln B {values.mean():.2f}, scatter {scatter:.3f}, reported "
          f"{error:.3f}, ratio {scatter / error:.2f}")  # fmt: skip


def noise_events():
    band = {"duration": 8, "lowest_frequency": 24, "maximum_frequency": 470}
    for path in sorted((SHARED / "data/strain/noise").glob("H-H1*")):
        files = {"H1": path, "L1": path.with_name(path.name.replace("H-H1", "L-L1"))}
        for offset in OFFSETS:
            detectors = {name: {"strain": str(file)} for name, file in files.items()}
            yield band | {"trigger_time": int(path.stem.split("-")[2]) + offset, "detectors": detectors}
    simulated = OmegaConf.to_container(OmegaConf.load(Path(__file__).parents[1] / "conf/event/simulated_bns.yaml"))
    del simulated["detectors"]["V1"], simulated["luminosity_distance"]
    simulated["injection"]["luminosity_distance"] = 1e12  # which adds nothing, and makes the noise a simulated one
    for seed in range(SIMULATED_NOISE):
        yield simulated | band | {"noise_seed": seed + 1}


def noise_verdict(folder, numbered):
    number, event = numbered
    event |= {"name": f"noise_{number:03d}", "chirp_mass": CHIRP_MASSES[number % len(CHIRP_MASSES)]}
    (path := folder / f"conf/event/{event['name']}.yaml").write_text(json.dumps(event))
    try:
        verdict = library.classify(path, sampler=ROUGH, workers=1, cache_dir=folder / "cache")
    except InputError as error:
        return f"refused: {error}", -np.inf
    rough = (own.diagnostics.get("untrusted_ln_bayes_factor", -np.inf) for own in verdict.results.values())
    best = max(*rough, *(own.ln_bayes_factor or -np.inf for own in verdict.results.values()))
    print(f"{event['name']}: ln B {best:.1f}. {verdict.reason}", flush=True)
    return verdict.reason or "classified", best


def noise(folder, overrides):
    (folder / "conf/event").mkdir(parents=True, exist_ok=True)
    reasons, best = zip(
        *each(partial(noise_verdict, folder.absolute()), list(enumerate(noise_events())), 2), strict=True
    )
    print(f"noise: {reasons.count('classified')} of {len(reasons)} classified; largest ln B {max(best):.1f}")
    print(Counter(reason[:19] for reason in reasons))


def campaign(folder, overrides):
    cost = npexp(folder, *CAMPAIGN, *ODDS, "campaign.size=60", *overrides, "hydra.run.dir=campaign", paper=False)
    (run,), table = summaries(folder / "campaign"), pd.read_csv(folder / "campaign/injections.csv")
    answers = table[table.source_probability.notna() & table.doubt.isna()]
    sure = answers[answers.source_probability > 0.9]
    print(f"campaign: {cost} {answers.event.nunique()} answers; {(sure.source == sure.true_source).sum()} of "
          f"{len(sure)} above 90% are right")  # fmt: skip
    print({key: run.get(key) for key in ("snr", "pp_p_value", "confusion", "failures", "doubts")})


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    parts = [part for part in (draws, noise, campaign) if part.__name__ in sys.argv[2:]] or [draws, noise, campaign]
    for part in parts:
        part(Path(sys.argv[1]), [word for word in sys.argv[2:] if "=" in word])
