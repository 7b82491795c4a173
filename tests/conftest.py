import os
import tempfile
from pathlib import Path

# Two test processes share two cores.
os.environ |= {"TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
# The command sets these before its imports, which come first where tests fork it.
os.environ |= {"GWPY_RCPARAMS": "0", "MLFLOW_DISABLE_TELEMETRY": "true"}
# Every process compiles the same stellar solver.
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = (_compiled := tempfile.TemporaryDirectory()).name
if "NPEXP_SHARED_CACHE" not in os.environ:
    os.environ["NPEXP_SHARED_CACHE"] = (_explored := tempfile.TemporaryDirectory()).name
# Nothing listens there, so no test reaches GWOSC.
os.environ["GWOSC_SERVER_URL"] = "http://127.0.0.1:9"

import pytest
from cases import missing, small_event, toy_set

from npexp.priors.direct import DirectPrior
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.populations import UNIFORM
from npexp.priors.sources import Source

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Public data and independent answers, which are kept outside the project."""
    if not SHARED.is_dir():
        missing(SHARED)
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def event():
    return small_event()


@pytest.fixture(scope="session")
def direct():
    return {name: DirectPrior(Source(name), UNIFORM, toy_set()) for name in ("bns", "nsbh")}


@pytest.fixture(scope="session")
def flows(direct):
    from npexp.priors.training import train_flow

    return {name: train_flow(prior, FlowSettings(draws=50_000)) for name, prior in direct.items()}
