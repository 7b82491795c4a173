"""80 NSBH injections with harmonics, each analysed under the prior that it was drawn from. 50 are from the default
population and 30 from it with holes above 8 M☉; three in eight lie in real noise, whose spectrum is estimated from it.

python benchmarks/harmonics_campaign.py FOLDER [WORKERS]

A run that is stopped goes on from its FOLDER.
"""

import json
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from measure import SHARED

from npexp.gw.conditioning import Conditioning, Detector
from npexp.gw.segment import SegmentSettings
from npexp.inference.analysis.campaign import Study, origin_of, verdict
from npexp.inference.injections import TRIGGER_TIME, Campaign
from npexp.inference.settings import CampaignSettings, FastSettings
from npexp.parallel import each
from npexp.report.campaign import report_campaign
from npexp.workflow.python import _Call

FOLDER = Path(sys.argv[1])
# The lightest hole, whether the noise is real, and the number of events.
PARTS = ((None, False, 31), (None, True, 19), (8.0, False, 19), (8.0, True, 11))
SETTINGS = FastSettings(target_error=0.05, effective_samples=1000)
# Seconds into each stretch at which a segment of 16 s may end, clear of the stretch's merger and glitches.
ENDS = {
    1167559877: (22, 38, 54, 80, 96),
    1241852015: (20, 57, 80, 96),
    1247608473: (22, 38, 54, 80, 96),
    1257296796: (22, 38, 54, 79),
    1266238097: (22, 38, 72, 88),
}
STRETCHES = [(start, end) for start, ends in ENDS.items() for end in ends]


class InRealNoise(Campaign):
    """Each noise seed picks a segment of H1 and another of L1, and they are moved to the campaign's time."""

    def _noise(self, window, detectors, seed):
        event = super()._noise(window, detectors, seed)
        if seed is None:
            return event
        picked = np.random.default_rng(seed).integers(len(STRETCHES), size=len(detectors))
        data = [recorded(name, *STRETCHES[i], event.segment) for name, i in zip(detectors, picked, strict=True)]
        return replace(event, strain=np.array([own.strain for own in data]), psd=np.array([own.psd for own in data]))


@cache
def recorded(name, start, end, segment):
    file = SHARED / f"data/strain/noise/{name[0]}-{name}_NOISE_1KHZ-{start}-102.hdf5"
    moved = replace(segment, start_time=start + end - segment.duration)
    return Detector(name, [file]).conditioned(Conditioning(moved, TRIGGER_TIME - segment.start_time + moved.start_time))


@cache
def study(part):
    lightest, real, _ = PARTS[part]
    source = {"from": "nsbh", "minimum_black_hole_mass": lightest}
    call = _Call.of("campaign", {"source": source, "cache_dir": FOLDER / "cache"})
    hypothesis = call.choices.recipe(call.workspace).hypothesis
    # The design curves only choose which binaries are worth a search. O4's are better than the real noise.
    curves = dict.fromkeys(("H1", "L1"), "aLIGO_O4_high_asd") if real else {}
    segment = SegmentSettings(16, 24, 470) if real else SegmentSettings(16)
    campaign = (InRealNoise if real else Campaign)(
        [origin_of(hypothesis, call.config.odds)],
        CampaignSettings(noise_curves=curves, snr_threshold=10),
        segment,
        part,
    )
    return Study(campaign, [hypothesis], [hypothesis], SETTINGS, call.workspace.cache)


def event(place):
    part, number = place
    started, found = time.process_time(), study(part).event(number)
    (run,) = found["analyses"]
    print(
        place,
        run["status"],
        f"SNR {found['injection']['optimal_snr']:.1f}, {time.process_time() - started:.0f} s",
        flush=True,
    )
    return found | {"name": f"{part}_{number:02d}"}


if __name__ == "__main__":
    places = [(part, number) for part, (*_, size) in enumerate(PARTS) for number in range(size)]
    places.sort(key=lambda place: place[1] / PARTS[place[0]][2])
    events = list(each(event, places, int(sys.argv[2]) if sys.argv[2:] else 2))
    report_campaign(FOLDER, events, found := verdict(events))
    print("All:", json.dumps(found))
    in_real_noise = [own for own, (part, _) in zip(events, places, strict=True) if PARTS[part][1]]
    print("In real noise:", json.dumps(verdict(in_real_noise)))
