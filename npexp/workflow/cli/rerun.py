"""`npexp rerun RUN [overrides]`: a run again, from the config that it recorded."""

import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore

from npexp.errors import require
from npexp.workflow.inputs.schema import GROUPS, RECORDED, Config
from npexp.workflow.jobs.store import Store
from npexp.workflow.jobs.summaries import CONFIG, SUMMARY, read_json, read_summary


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

    if "ejecta_fit" not in config:
        _keep_earlier_choices(config, summary, overrides)
    if "population_priors" not in config:  # before 0.7.0 no population was inferred, and `constrain` refilled no set
        config["task"]["infer_population"] = False
        config["eos_set"]["draw_more"] &= config["task"]["name"] != "constrain" and config["eos_set"]["kind"] != "gp"
    directory = config["rerun"]["directory"] or summary["working_directory"]
    config["data_dir"] = str(Path(directory) / Path(config["data_dir"]).expanduser())
    config["rerun"] = {"of": run, "directory": directory, "inputs": list(map(list, summary["inputs"].items()))}
    store, chosen = ConfigStore.instance(), {override.partition("=")[0] for override in overrides}
    for group in GROUPS:
        store.store(RECORDED, config[group], group=group)
    rest = {item.name: config[item.name] for item in fields(Config) if item.name not in GROUPS and item.name in config}
    store.store(RECORDED, rest, group="experiment", package="_global_")
    # Hydra's flags come before the overrides, and these may follow any.
    return [*overrides, *(f"{group}={RECORDED}" for group in (*GROUPS, "experiment") if group not in chosen)]


def _keep_earlier_choices(config: dict[str, Any], summary: dict[str, Any], overrides: list[str]) -> None:
    """Before 0.4.0 a config did not record these, and they are now made otherwise."""
    config["ejecta_fit"], config["eos_set"]["draw_more"] = "coughlin", False
    changed = {override.lstrip("+~").partition("=")[0].partition(".")[0] for override in overrides}
    if summary.get("mass_prior") == "flat" and "population" not in changed:
        config["task"]["mass_prior"] = "flat"
    if "luminosity_distance" in summary and "campaign" in config:
        config["campaign"]["luminosity_distance"] = summary["luminosity_distance"]
    if "analysed" in summary and "event" not in changed:
        settled = ("chirp_mass", "luminosity_distance", "minimum_frequency")
        config["event"] |= {key: summary["analysed"][key] for key in settled}
