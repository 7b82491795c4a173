"""Other Pythons, other hardware, and a scheduler's signals."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cases import configured_job, npexp, optional
from pytorch_lightning.accelerators import MPSAccelerator

from npexp.priors.flow_settings import FlowSettings
from npexp.priors.training import train_flow
from npexp.workflow.inputs.job_config import with_new_detectors

ROOT = Path(__file__).parents[2]
BRIEF = FlowSettings(draws=5000, max_epochs=2, max_divergence=1.0)


def test_hydras_parser_survives_the_help_check_of_python_3_14(tmp_path):
    script = (
        "import argparse; from npexp.workflow.cli.command import main\n"
        "class Parser(argparse.ArgumentParser):\n"
        "    def add_argument(self, *names, **options):\n"
        "        self._check_help(super(Parser, self).add_argument(*names, **options))\n"
        "argparse._ActionsContainer._check_help = lambda _, action: '%' in action.help\n"
        "import hydra._internal.utils as own, types\n"
        "own.argparse = types.SimpleNamespace(**vars(argparse) | {'ArgumentParser': Parser}); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "--hydra-help"], cwd=tmp_path, capture_output=True, text=True)
    assert "Install or Uninstall shell completion" in done.stdout, done.stderr


def test_apples_gpu_is_left_alone(direct, monkeypatch):
    expected = train_flow(direct["nsbh"], BRIEF).report["curves"]
    for name in ("lightning_fabric.accelerators.mps.MPSAccelerator.is_available", "torch.backends.mps.is_available"):
        monkeypatch.setattr(name, lambda: True)
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    assert train_flow(direct["nsbh"], BRIEF).report["curves"] == expected


@pytest.mark.parametrize("last_epoch", [0, 1])
def test_sigterm_during_training_is_no_success(direct, last_epoch):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # bilby's samplers leave theirs
    with pytest.raises(SystemExit) as stop:
        train_flow(direct["nsbh"], BRIEF, on_epoch=lambda n, _: n == last_epoch and signal.raise_signal(signal.SIGTERM))
    assert stop.value.code == 143


def test_slurm_leaves_time_for_bilbys_samplers(tmp_path):
    optional("submitit")
    shown = npexp(tmp_path, "hydra/launcher=slurm", "--cfg=hydra", "--package=hydra.launcher").stdout
    assert "timeout_min: 1440" in shown and "max_num_timeout: 6" in shown


@pytest.mark.parametrize("name", ["K1", "H1"])
def test_a_detector_is_added_from_the_command_line(tmp_path, name):
    given = [f"+event.detectors.{name}.noise_curve=KAGRA_design_asd", f"+event.detectors.{name}.glitch_half_width=0.2"]
    given += ["+event.detectors.I1={noise_curve: AdV_asd}"]
    detectors = configured_job(tmp_path, *with_new_detectors(given)).config.event.detectors
    assert set(detectors) == {"H1", "L1", "V1", "I1", name} and detectors["L1"].noise_curve == "aLIGO_O4_high_asd"
    assert (detectors[name].noise_curve, detectors[name].glitch_half_width) == ("KAGRA_design_asd", 0.2)


def test_the_command_adds_a_detector(tmp_path):
    shown = npexp(tmp_path, "+event.detectors.K1.noise_curve=mine", "--cfg=job", "--package=event.detectors.K1")
    assert "noise_curve: mine" in shown.stdout


@pytest.mark.parametrize("offered", [True, False])
def test_run_never_leaves_the_choice_of_torch_to_pip(tmp_path, offered):
    """With a stand-in for Python, whose pip may or may not be offered the CPU's build."""
    for name in ("run", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\necho "$*" >> calls\ncase "$*" in *+cpu*) exit {int(not offered)};; esac\n')
    python.chmod(0o755)
    environment = {"PATH": os.environ["PATH"], "PYTHON": str(python)}
    shown = subprocess.check_output(["./run", "printenv", "MLFLOW_DISABLE_TELEMETRY"], cwd=tmp_path, env=environment)
    *chosen, project = [line for line in (tmp_path / "calls").read_text().splitlines() if "torch==" in line]
    assert ("+cpu" if offered else "--torch-backend=auto") in chosen[-1] and "--editable" in project
    assert shown == b"true\n"


def test_the_manual_starts_mlflow_without_telemetry():
    pages = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    prefixes = set(re.findall(r"^(.*)mlflow (?:ui|server) -", pages, re.MULTILINE))
    assert prefixes == {"MLFLOW_DISABLE_TELEMETRY=true "}
