"""A look at every job of a sweep before the first one starts."""

from collections.abc import Iterator
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, open_dict

from npexp.errors import require
from npexp.workflow.inputs.job_config import job_config
from npexp.workflow.inputs.schema import Config


def check_sweep(sweep: DictConfig) -> None:
    """Other sweepers than Hydra's own choose their jobs as they go."""
    if not sweep.hydra.sweeper._target_.endswith(BasicSweeper.__name__):
        return
    configs = list(_job_configs(sweep))
    from npexp.workflow.cli.input_checks import faults

    found = faults(configs, Path.cwd() / "outputs")
    require(not found, "\n".join([*found, "No job of the sweep was started."]))


def _job_configs(sweep: DictConfig) -> Iterator[Config]:
    loader, current = GlobalHydra.instance().config_loader(), HydraConfig.instance()
    arguments = [f"{key}={values}" for key, values in (sweep.hydra.sweeper.params or {}).items()]
    overrides = OverridesParser.create(loader).parse_overrides([*arguments, *sweep.hydra.overrides.task])
    before = current.cfg
    try:
        for job in BasicSweeper.split_arguments(overrides, None)[0]:
            config = loader.load_sweep_config(sweep, job)
            current.set_config(config)
            with open_dict(config):
                del config["hydra"]
            yield job_config(config, job)
    finally:
        current.cfg = before
