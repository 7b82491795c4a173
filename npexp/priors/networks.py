"""The two flow architectures, built from nflows."""

from collections.abc import Callable

import torch
from nflows.distributions import StandardNormal
from nflows.flows import Flow
from nflows.nn.nets import ResidualNet
from nflows.transforms import CompositeTransform, PiecewiseRationalQuadraticCouplingTransform, Transform
from nflows.transforms.splines import unconstrained_rational_quadratic_spline
from torch import Tensor, nn

from npexp.arrays import Array, Columns
from npexp.priors.flow_settings import FlowSettings
from npexp.priors.triangular import MASSES, TAIL_BOUND, UNIT_SLOPE

_BATCH = 8192


class TriangularSpline(Transform):
    """Each tide passes through a shift, a scale and a spline set by the masses and the tides before it.

    nflows' masked autoregressive transforms would hide the context from their first feature. This class trains;
    `TriangularFlow` evaluates the result.
    """

    def __init__(self, tides: int, settings: FlowSettings) -> None:
        super().__init__()
        self.sizes = [1, 1, settings.bins, settings.bins, settings.bins - 1]
        self.conditioners = nn.ModuleList(_conditioner(MASSES + i, sum(self.sizes), settings) for i in range(tides))

    def forward(self, inputs: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        outputs, ln_jacobian = [], inputs.new_zeros(len(inputs))
        for conditioner, values in zip(self.conditioners, inputs.T, strict=True):
            shift, ln_scale, widths, heights, slopes = conditioner(context).split(self.sizes, dim=1)
            ln_scale = 3 * torch.tanh(ln_scale[:, 0] / 3)
            output, ln_slope = unconstrained_rational_quadratic_spline(
                (values - shift[:, 0]) * torch.exp(-ln_scale),
                widths,
                heights,
                slopes + UNIT_SLOPE,
                tail_bound=TAIL_BOUND,
            )
            outputs.append(output)
            ln_jacobian = ln_jacobian + ln_slope - ln_scale
            context = torch.column_stack([context, values])
        return torch.column_stack(outputs), ln_jacobian


def _conditioner(inputs: int, outputs: int, settings: FlowSettings) -> nn.Module:
    layers: list[nn.Module] = []
    for size in [inputs] + [settings.hidden_units] * (settings.blocks - 1):
        layers += [nn.Linear(size, settings.hidden_units), nn.SiLU()]
    last = nn.Linear(settings.hidden_units, outputs)
    # Training starts from the identity, which the coordinates have already made a fair fit.
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(*layers, last)


def _coupling(features: int, parity: int, settings: FlowSettings) -> Transform:
    return PiecewiseRationalQuadraticCouplingTransform(
        mask=[(feature + parity) % 2 for feature in range(features)],
        transform_net_create_fn=lambda inputs, outputs: ResidualNet(
            inputs, outputs, settings.hidden_units, num_blocks=settings.blocks
        ),
        num_bins=settings.bins,
        tails="linear",
        tail_bound=TAIL_BOUND,
    )


def build_network(tides: int, settings: FlowSettings) -> Flow:
    features = tides + MASSES if settings.joint else tides
    transforms = [
        _coupling(features, layer, settings) if settings.joint else TriangularSpline(tides, settings)
        for layer in range(settings.transforms)
    ]
    return Flow(CompositeTransform(transforms), StandardNormal([features]))


class TrainedNetwork:
    """Evaluated in float64, where nflows' spline inverse is safe."""

    def __init__(self, state: Columns, tides: int, settings: FlowSettings) -> None:
        self.network = build_network(tides, settings).double().eval()
        self.network.load_state_dict({name: torch.tensor(values) for name, values in state.items()})

    def ln_density(self, *inputs: Array) -> Array:
        return _in_batches(self.network.log_prob, *inputs)

    def from_latent(self, latent: Array) -> Array:
        return _in_batches(lambda batch: self.network._transform.inverse(batch)[0], latent)


def _in_batches(function: Callable[..., Tensor], *arrays: Array) -> Array:
    with torch.inference_mode():
        batches = zip(*(torch.tensor(array).split(_BATCH) for array in arrays), strict=True)
        return torch.cat([function(*batch) for batch in batches]).numpy()
