"""Fitting a flow to a hypothesis, with Lightning."""

import logging
import signal
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from threadpoolctl import threadpool_limits
from torch import Tensor

from npexp.arrays import Columns
from npexp.errors import InputError, require
from npexp.priors.direct import DirectPrior
from npexp.priors.divergence import marginal_divergences
from npexp.priors.flow import PARAMETERS, FlowPrior, flow_class
from npexp.priors.flow_coordinates import MassCoordinates, TideCoordinates
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.networks import build_network
from npexp.priors.populations import Population
from npexp.priors.random_pairs import mass_prior
from npexp.progress import progress_bar

EpochCallback = Callable[[int, dict[str, float]], None]

# A finite set puts all its draws on thin sheets; this much blur, in coordinates, keeps the density finite.
_BLUR = 0.02
_TRIAL_EPOCHS, _PAPER_DIVERGENCE = 4, 6.2e-4  # by trial, enough for smooth sets; in bits


def train_flow(
    direct: DirectPrior,
    settings: FlowSettings | None = None,
    seed: int = 0,
    checkpoint_dir: Path | None = None,
    on_epoch: EpochCallback | None = None,
) -> FlowPrior:
    """The flow with the best validation loss. One that misses `settings.max_divergence` is refused.

    The default schedule is first tried in fewer epochs, and that flow is kept if it is as good as the first paper's.
    With a `checkpoint_dir` of its own, training that was stopped goes on from its last epoch, to the same flow.
    """
    settings = settings or FlowSettings()
    settings.check()
    require(direct.source.stars, "Two black holes have no tides, so source=bbh has no flow to train.")
    require(direct.flow_can_fit, "The set's weight lies on too few EOSs for a flow to fit: use prior=direct.")
    flow = None
    if settings.anneal and settings.max_epochs == FlowSettings.max_epochs:
        trial_dir = checkpoint_dir and checkpoint_dir / "trial"
        flow = _trained(direct, replace(settings, max_epochs=_TRIAL_EPOCHS), seed, trial_dir, None)
    if not (flow and flow.summary()["max_js_divergence_bits"] <= min(_PAPER_DIVERGENCE, settings.max_divergence)):
        flow = _trained(direct, settings, seed, checkpoint_dir, on_epoch)
    elif on_epoch:
        for epoch, losses in enumerate(flow.report["curves"]):
            on_epoch(epoch, losses)
    divergences = flow.report["divergences"]
    worst = max(divergences, key=divergences.__getitem__)
    if not divergences[worst] <= settings.max_divergence:
        raise InputError(
            f"The flow is refused: its Jensen-Shannon divergence in {worst} is {divergences[worst]:.2g} bits, above "
            f"flow_arch.max_divergence={settings.max_divergence:g}. Raise flow_arch.max_epochs, or use prior=direct."
        )
    return flow


def _trained(
    direct: DirectPrior, settings: FlowSettings, seed: int, checkpoint_dir: Path | None, on_epoch: EpochCallback | None
) -> FlowPrior:
    rng = np.random.default_rng([seed, *b"flow"])
    with threadpool_limits(1), _isolated_torch(int(rng.integers(2**63)), settings.threads):
        broad = _broad_draws(direct, settings.draws, rng)
        draws = direct.sample(settings.draws, rng) if settings.joint else broad
        tide_coordinates = TideCoordinates.fit(broad, direct.bounds, direct.source.stars)
        flow = flow_class(settings)(
            direct.masses, settings, tide_coordinates, MassCoordinates.fit(draws, direct.bounds)
        )
        tides = tide_coordinates.forward(*(draws[name] for name in PARAMETERS))[0]
        tides += _BLUR * rng.standard_normal(tides.shape)
        inputs = flow.network_inputs(draws["mass_1_source"], draws["mass_2_source"], tides)
        module = FlowModule(build_network(tide_coordinates.dimensions, settings), settings, on_epoch)
        with tempfile.TemporaryDirectory() as scratch:
            best = _fit(module, [torch.tensor(part).float() for part in inputs], checkpoint_dir or Path(scratch))
        flow.state = {name: values.numpy() for name, values in best.items()}
        divergences = marginal_divergences(flow, direct, rng)
    flow.report = {"divergences": divergences, "epochs": len(module.curves), "curves": module.curves}
    return flow


def _broad_draws(direct: DirectPrior, size: int, rng: np.random.Generator) -> Columns:
    """The hypothesis's tides, at its own masses and as often at flat ones, so that its tails have points."""
    masses = direct.masses
    flat_population = Population(minimum_mass=masses.population.minimum_mass)
    flat = mass_prior(masses.source, flat_population, masses.m_tov, masses.weight)
    unit = rng.random((2, size))
    mass_1, mass_2 = np.where(rng.random(size) < 0.5, masses.from_unit(*unit), flat.from_unit(*unit))
    tides = direct.tides(mass_1, mass_2, rng.standard_normal((size, 2)))
    return {"mass_1_source": mass_1, "mass_2_source": mass_2, **tides}


class FlowModule(lightning.LightningModule):
    def __init__(self, network: Any, settings: FlowSettings, on_epoch: EpochCallback | None) -> None:
        super().__init__()
        self.network, self.settings, self._on_epoch = network, settings, on_epoch
        self.curves: list[dict[str, float]] = []

    def _loss(self, batch: list[Tensor], name: str) -> Tensor:
        loss = -self.network.log_prob(*batch).mean()
        self.log(name, loss, on_step=False, on_epoch=True, batch_size=len(batch[0]))
        return loss

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self._loss(batch, "training_loss")

    def validation_step(self, batch: list[Tensor]) -> Tensor:
        return self._loss(batch, "validation_loss")

    def on_train_start(self) -> None:
        self._bar = progress_bar("Training the flow", "epochs", self.settings.max_epochs)

    def on_train_epoch_end(self) -> None:
        losses = {name: float(value) for name, value in self.trainer.callback_metrics.items()}
        self.curves.append(losses)
        self._bar.update()
        if self._on_epoch:
            self._on_epoch(self.current_epoch, losses)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curves"] = self.curves

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves = checkpoint["curves"]

    def on_train_end(self) -> None:
        self._bar.close()

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), lr=self.settings.learning_rate, fused=True)
        if not self.settings.anneal:
            return optimizer
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, int(self.trainer.estimated_stepping_batches))
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class _Batches:
    """Whole batches by indexing: a DataLoader's row-by-row collation would cost more than the network."""

    def __init__(self, tensors: list[Tensor], batch_size: int, module: FlowModule) -> None:
        self.tensors, self.batch_size, self.module = tensors, batch_size, module

    def __len__(self) -> int:
        return -(-len(self.tensors[0]) // self.batch_size)

    def __iter__(self) -> Iterator[list[Tensor]]:
        # The order depends on the epoch alone, so that a resumed training sees the same batches.
        order = torch.randperm(len(self.tensors[0]), generator=torch.Generator().manual_seed(len(self.module.curves)))
        for rows in order.split(self.batch_size):
            yield [tensor[rows] for tensor in self.tensors]


def _fit(module: FlowModule, tensors: list[Tensor], checkpoint_dir: Path) -> dict[str, Tensor]:
    settings = module.settings
    held_out = max(1, int(settings.validation_fraction * settings.draws))
    saving: dict[str, Any] = {"enable_version_counter": False, "save_on_train_epoch_end": True}
    checkpoint = ModelCheckpoint(checkpoint_dir, "best", monitor="validation_loss", **saving)
    stopping = EarlyStopping("validation_loss", patience=settings.patience, check_on_train_epoch_end=True)
    trainer = lightning.Trainer(
        max_epochs=settings.max_epochs,
        accelerator="cuda" if torch.cuda.is_available() else "cpu",  # never Apple's MPS, which lacks nflows' float64
        devices=1,
        callbacks=[stopping, checkpoint, ModelCheckpoint(checkpoint_dir, "latest", **saving)],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        plugins=LightningEnvironment(),  # one process, also inside a Slurm job
    )
    with suppress(SIGTERMException):  # it would exit with 0
        trainer.fit(
            module,
            _Batches([tensor[held_out:] for tensor in tensors], settings.batch_size, module),
            _Batches([tensor[:held_out] for tensor in tensors], 8 * settings.batch_size, module),
            ckpt_path=_resumable(checkpoint_dir),
            weights_only=True,
        )
    if trainer.received_sigterm:
        raise SystemExit(128 + signal.SIGTERM)
    state = torch.load(checkpoint.best_model_path, map_location="cpu", weights_only=True)["state_dict"]
    require(
        all(values.isfinite().all() for values in state.values()),
        "The flow's training diverged: lower flow_arch.learning_rate.",
    )
    return {name.removeprefix("network."): values for name, values in state.items()}


def _resumable(checkpoint_dir: Path) -> Path | None:
    """The latest checkpoint, if it and the best are whole and training had not stopped early."""
    try:
        latest, _ = (
            torch.load(checkpoint_dir / f"{name}.ckpt", "cpu", weights_only=True) for name in ("latest", "best")
        )
    except Exception:  # absent, or cut short in any way
        return None
    stopped = any(state.get("stopped_epoch") for state in latest["callbacks"].values())
    return None if stopped else checkpoint_dir / "latest.ckpt"


@contextmanager
def _isolated_torch(seed: int, threads: int) -> Iterator[None]:
    """Seeded, with a fixed number of threads, without Lightning's hints, and leaving the caller's state alone."""
    previous = torch.get_num_threads()
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning")
        torch.manual_seed(seed)
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(previous)
