"""`npexp rerun RUN [overrides]`: a run again, from the config that it recorded."""

import tempfile
from dataclasses import fields
from pathlib import Path

from hydra.core.config_store import ConfigStore

from npexp.errors import require
from npexp.workflow.schema import GROUPS, Config
from npexp.workflow.store import Store
from npexp.workflow.summaries import CONFIG, SUMMARY, read_json, read_summary

_OPTION = "recorded"


def rerun_arguments(arguments: list[str]) -> list[str]:
    """Registers the recorded config as an option of each group, and picks it wherever the user picks no other."""
    require(arguments and not arguments[0].startswith("-"), "Usage: npexp rerun <run folder or MLflow id> [overrides]")
    run, *overrides = arguments
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(run) if Path(run).is_dir() else Path(scratch)
        if not Path(run).is_dir():
            Store(Path.cwd() / "outputs").download(run, folder, (CONFIG, SUMMARY))
        require((folder / CONFIG).is_file(), f"{run} is not one job's folder or MLflow id: it has no {CONFIG}.")
        config, summary = read_json(folder / CONFIG), read_summary(folder)

    directory = config["rerun"]["directory"] or summary["working_directory"]
    config["data_dir"] = str(Path(directory) / Path(config["data_dir"]).expanduser())
    config["rerun"] = {"of": run, "directory": directory, "inputs": list(map(list, summary["inputs"].items()))}
    store, chosen = ConfigStore.instance(), {override.partition("=")[0] for override in overrides}
    for group in GROUPS:
        store.store(_OPTION, config[group], group=group)
    rest = {item.name: config[item.name] for item in fields(Config) if item.name not in GROUPS and item.name in config}
    store.store(_OPTION, rest, group="experiment", package="_global_")
    # Hydra's flags come before the overrides, and these may follow any.
    return [*overrides, *(f"{group}={_OPTION}" for group in (*GROUPS, "experiment") if group not in chosen)]
