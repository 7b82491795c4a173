"""An event of npexp's, as cogwheel takes it."""

import numpy as np
from cogwheel.data import EventData

from npexp.gw.event import Event


def event_data(event: Event) -> EventData:
    segment = event.segment
    nyquist = 2 ** np.ceil(np.log2(segment.maximum_frequency))
    frequencies = np.arange(round(nyquist * segment.duration) + 1) / segment.duration
    strain, whitening = (np.zeros((len(event.detectors), len(frequencies)), kind) for kind in (complex, float))
    strain[:, segment.bins], whitening[:, segment.bins] = event.strain, event.psd**-0.5
    names, merger = [name[0] for name in event.detectors], event.trigger_time - segment.start_time
    return EventData(event.name, frequencies, strain, whitening, names, event.trigger_time, merger)
