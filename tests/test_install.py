"""npexp outside the checkout. The libraries are those of the test's own environment, but its npexp is out of sight."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from cases import QUICK, missing, summary

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.*") if path.suffix != ".pyc"}


def test_a_wheel_from_the_git_url_holds_every_file_and_runs_the_main_job(tmp_path):
    if not (ROOT / ".git").exists():
        missing("a git checkout")
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    run(*pip, "--python", tmp_path / "venv", "install", "--no-deps", *tmp_path.glob("*.whl"))
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "npexp", "conf", cwd=ROOT).splitlines()
    assert files(packages / "npexp") == {Path(name.removeprefix("npexp/")) for name in committed}
    run(tmp_path / "venv/bin/npexp", *QUICK, "population=uninformed", "hydra.run.dir=run", cwd=tmp_path)
    assert summary(tmp_path / "run")["status"] == "ok"
    assert str(packages) in run(tmp_path / "venv/bin/python", "-c", "import npexp; print(npexp)", cwd=tmp_path)
