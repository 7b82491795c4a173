"""A running Ray cluster starts its workers in its own directory and environment, not in the command's."""

import os
from typing import Any

from hydra.experimental.callback import Callback

_PASSED_ON = ("MLFLOW_", "LAL_DATA_PATH", "GWPY_RCPARAMS", "XLA_PYTHON_CLIENT_PREALLOCATE")


class Surroundings(Callback):
    """Hydra sends callbacks with each job, and this one takes effect on arrival, before the job's folder is made.

    Ray's `runtime_env` would copy the directory, and would put the tracking server's password in logs.
    """

    def __getstate__(self) -> tuple[str, dict[str, str]]:
        return os.getcwd(), {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}

    def __setstate__(self, state: Any) -> None:
        directory, environment = state
        os.chdir(directory)
        os.environ.update(environment)
