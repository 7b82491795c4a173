"""The manual's examples run, and its links and config reference are whole."""

import re
import shlex
import shutil
import sys
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from npexp.workflow import python
from npexp.workflow.cli import command
from npexp.workflow.inputs import eos_schema, schema
from npexp.workflow.jobs.job import Job
from npexp.workflow.jobs.summaries import read_summaries

ROOT = Path(__file__).parents[1]
DOCS, PAGES = ROOT / "docs", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What stands for a placeholder, and what keeps an example short and in this process.
FILLED_IN = {
    "<its MLflow id or folder>": "0",
    "<run folder or MLflow id> [overrides]": "0/0 seed=1",
    "experiment=neural_priors": "experiment=neural_priors event=gw170817 source=bns hypothesis=control",
    "tags.event =": "tags.experiment = 'neural_priors' and tags.event =",
    "experiment=classify event=simulated_nsbh": "experiment=classify event=simulated_nsbh source=nsbh",
    "experiment=sensitivity": "experiment=sensitivity source=bns population=astrophysical eos_set=current",
    "event=GW151226": "event=GW151226 source=bbh",
    "population=uniform,gaussian": "population=gaussian",
    "range(0,8)": "range(0,2)",
    "hydra/launcher=joblib": "hydra/launcher=joblib hydra.launcher.n_jobs=1",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.slow
@pytest.mark.xdist_group("tracking")
@pytest.mark.long
def test_the_python_examples_run(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    config_of = python.config_of
    monkeypatch.setattr(python, "config_of", lambda *given: shrink(config := config_of(*given), data) or config)
    names = {}
    for block in blocks(DOCS / "python.md", "python"):
        exec(block, names)
    assert names["verdict"].classes["bns"][0] > 0.5 and names["a"].status == names["both"].status == "ok"
    assert names["result"].parameters["chirp_mass"]["median"] == pytest.approx(1.2041, abs=0.002)
    assert names["posterior"].summary()["status"] == "ok"


def shrink(config, data):
    """To seconds, and to the files that there are."""
    config.data_dir, config.campaign.size, config.prior.name = str(data), 1, "direct"
    config.sampler.effective_samples, config.sampler.target_error, config.flow_arch.draws = 100, 0.15, 10_000
    config.task.smallest_effective_size, config.waveform = 1, config.waveform.replace("XPHM_matter", "XP_matter")
    if config.eos_set.kind in ("metamodel", "gp"):
        config.eos_set.size = 300
    if config.eos_set.kind == "tabulated":
        config.eos_set.names = ["SLY", "H4"]
    for event in [vars(config.event), *config.events]:
        event.update(duration=4.0 if event["injection"] else 8.0, local_only=True, maximum_frequency=800.0)


@pytest.mark.slow
@pytest.mark.xdist_group("campaign")  # a group starts early, and this is long
@pytest.mark.long
def test_the_commands_run(tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(data / "eos_sets/nmma_example", "my_tables")
    Path("data").symlink_to(data)  # names are looked up before a job is shrunk
    np.savetxt("masses.csv", np.random.default_rng(0).normal(1.35, 0.07, 300), header="mass")
    run, lines = Job.run, []
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(Job, "run", lambda job, *arguments: shrink(job.config, data) or run(replace(job), *arguments))
    for page in PAGES:
        for name, text in re.findall(r"`(my_\S+\.\w+)`[^`]*```(?:yaml|csv)\n(.*?)```", page.read_text(), re.DOTALL):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        lines += [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    for given, filled in FILLED_IN.items():
        assert any(given in line for line in lines)
        lines = [line.replace(given, filled) for line in lines]
    commands = dict.fromkeys(tuple(shlex.split(line.removeprefix("./run "), comments=True)) for line in lines)
    commands = [words for words in commands if words[0] == "npexp"]
    assert len(commands) > 22
    for number, words in enumerate(commands):
        monkeypatch.setattr(sys, "argv", [*words, f"hydra.{'sweep' if '-m' in words else 'run'}.dir={number}"])
        command.main()
        runs = read_summaries(Path(str(number))).values()
        assert {run["status"] for run in runs} - {"no_support"} == {"ok"}, (words, [run.get("reason") for run in runs])


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w-]", "", own.lower().replace(" ", "-")) for own in headings], (
                page.name,
                anchor,
            )


def test_every_config_key_is_in_the_manual():
    pages = "".join((DOCS / f"{name}.md").read_text() for name in ("config", "eos_sets", "populations"))
    named = set(re.findall(r"\w+", pages))
    groups = [
        group
        for group in (vars(schema) | vars(eos_schema)).values()
        if is_dataclass(group) and group is not schema.RerunConfig
    ]
    assert {item.name for group in groups for item in fields(group)} - named == {"experiment_name", "rerun"}
