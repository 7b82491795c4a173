"""From the sampler's config to the steps of an analysis."""

from npexp.errors import require
from npexp.inference.analysis.steps import Steps
from npexp.inference.nested import BilbySettings
from npexp.inference.settings import FastSettings
from npexp.workflow.inputs.cores import sampler_cores
from npexp.workflow.inputs.schema import Config, SamplerConfig
from npexp.workflow.inputs.workspace import Workspace


def get_steps(config: Config, workspace: Workspace, shares_machine: bool = False) -> Steps:
    workers = sampler_cores(config.workers, shares_machine)
    return Steps(workspace.cache, sampler_settings(config.sampler), config.seed, workers, config.workers or 1)


def sampler_settings(config: SamplerConfig) -> FastSettings | BilbySettings:
    options = config.options | ({} if config.nlive is None else {"nlive": config.nlive})
    settings: FastSettings | BilbySettings = BilbySettings(config.name, options)
    if config.name == "fast":
        require(not options, "sampler.nlive and sampler.options are for bilby's samplers, not for sampler=fast.")
        settings = FastSettings(config.target_error, config.effective_samples, config.max_calls)
    settings.check()
    return settings
