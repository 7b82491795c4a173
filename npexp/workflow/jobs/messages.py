"""What users are told when something is wrong."""

import os
import re
from urllib.parse import unquote

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from npexp.errors import InputError

BAD_INPUT = (InputError, HydraException, OmegaConfBaseException, YAMLError, OSError, UnicodeDecodeError)


def message(error: BaseException) -> str:
    """Hydra's and OmegaConf's messages, with their causes and without their internals."""
    cause = error.__cause__ if isinstance(error, HydraException) else None
    text = f"{error}\n{cause}" if isinstance(cause, OmegaConfBaseException) else str(error)
    lines = [
        line for line in text.partition("Config search path:")[0].splitlines() if line.strip() and "_type=" not in line
    ]
    return "npexp: " + "\n".join(dict.fromkeys(lines))


def without_credentials(text: object) -> str:
    """The tracking URI's password and query values are struck out anywhere, since errors quote it in parts."""
    login, _, place = os.environ.get("MLFLOW_TRACKING_URI", "").partition("://")[2].rpartition("@")
    (user, _, password), query = login.partition(":"), place.partition("?")[2]
    secrets = [password or user, *re.split(r"[/?#@]", password), *(pair.partition("=")[2] for pair in query.split("&"))]
    cleaned = re.sub(r"://\S*@", "://", str(text))
    for secret in filter(None, secrets):
        cleaned = cleaned.replace(secret, "***").replace(unquote(secret), "***")
    return cleaned
