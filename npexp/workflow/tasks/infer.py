"""`task=infer`: one hypothesis on one event."""

from dataclasses import replace
from functools import partial

from npexp import storage
from npexp.errors import require
from npexp.inference.analysis.from_samples import PublishedEvent, analyse_samples
from npexp.inference.analysis.one_event import Analysis, analyse
from npexp.inference.analysis.steps import Signal, Steps
from npexp.inference.result_file import write_bilby_result
from npexp.inference.sky_map import SkyMap
from npexp.report.event_figure import EventPicture
from npexp.report.figures import POSTERIOR_PARAMETERS, corner_plot
from npexp.report.hypothesis_draws import save_draws
from npexp.workflow.inputs.events import data_name, get_signal
from npexp.workflow.inputs.hypotheses import Choices, EpochLog, flow_trainer
from npexp.workflow.inputs.observations import get_published
from npexp.workflow.inputs.samplers import get_steps
from npexp.workflow.inputs.schema import Config
from npexp.workflow.inputs.workspace import Workspace
from npexp.workflow.jobs.assistant import meanwhile
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import Summary


def run(job: Job) -> Summary:
    config, workspace = job.config, job.workspace
    require(not config.events, "events is for task=constrain. To infer several, sweep: npexp -m event=first,second")
    steps, data = get_steps(config, workspace, job.shares_machine), data_of(config, workspace)
    analysis = analysis_of(data, Choices.of(config), config, steps, workspace, job.tracker.log_metrics)
    _write_files(job, analysis)
    return analysis.summary()


def data_of(config: Config, workspace: Workspace) -> Signal | PublishedEvent:
    event = config.event
    return get_published(event, workspace) if event.is_samples else get_signal(event, config.waveform, workspace)


def analysis_of(
    data: Signal | PublishedEvent,
    choices: Choices,
    config: Config,
    steps: Steps,
    workspace: Workspace,
    log_epochs: EpochLog,
) -> Analysis:
    if isinstance(data, Signal):
        choices, train = choices.without_events([data.data_name]), flow_trainer(config, workspace, log_epochs)
        found = analyse(data, recipe := choices.recipe(workspace), steps, train, choices.more_eoss(workspace))
    else:
        choices = choices.without_events(data.names, list(filter(None, [data.unnamed_chirp_mass])))
        found = analyse_samples(data, recipe := choices.recipe(workspace), config.seed)
    details = recipe.names | found.details | {"odds": config.odds}
    return replace(found, details=details, notes=[*found.notes, *(choices.notes if found.prior else ())])


def _write_files(job: Job, analysis: Analysis) -> None:
    config, folder, result, event = job.config, job.folder, analysis.result, analysis.event
    if not analysis.prior:
        return
    shown = {name: result.samples[name] for name in POSTERIOR_PARAMETERS if name in result.samples}
    plot = partial(corner_plot, pdf=not job.sweep_folder)  # a sweep has its own, of all its jobs
    drawn = meanwhile(plot, folder / "corner.png", {"posterior": shown}, list(shown)) if result.parameters else None
    if event:
        key = [event.digest, event.inpainted]
        picture = job.workspace.cache.get("event_figure", key, lambda: EventPicture.of(event), EventPicture.load)
        for suffix, contents in picture.files.items():
            with storage.atomic(folder / f"data{suffix}") as path:
                path.write_bytes(contents)
    if analysis.flow:
        analysis.flow.save(folder / "flow.npz")
    if analysis.larger_set:
        analysis.larger_set.save(folder / "eos_set.npz")
    if result.samples and analysis.problem:
        names = config.sampler.name, f"{config.source.name}_{config.population.name}", data_name(config.event)
        write_bilby_result(folder / "result.hdf5", result, analysis.problem, *names)
    if result.parameters and (sky := SkyMap.of(result.samples)):
        sky.save(folder / "skymap.fits", config.event.name, event.trigger_time if event else None)
    save_draws(folder / "draws.npz", result, analysis.prior)
    if drawn:
        drawn()
