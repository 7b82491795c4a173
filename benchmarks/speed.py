"""Every figure of docs/performance.md's speed tables. All parts together take about 75 minutes on two cores.

python benchmarks/speed.py [classifications further sweeps paper campaign peers growth] [--slow]

The peers go into an environment of their own, .venv-peers. bilby with nessai runs only with --slow; otherwise its
recorded run stands in, which compares only on the machine that it names.
"""

import argparse
import tempfile
from pathlib import Path

import against_peers
import growth
import targets

PARTS = {
    "classifications": targets.classifications,
    "further": targets.further,
    "sweeps": targets.sweeps,
    "paper": targets.paper,
    "campaign": targets.campaign,
    "peers": against_peers.run,
    "growth": growth.run,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS))
parser.add_argument("--slow", action="store_true")
options = parser.parse_args()
for part in options.parts:
    print(f"\n{part}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[part](Path(folder), **({"slow": options.slow} if part == "peers" else {}))
