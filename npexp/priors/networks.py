"""The two flow architectures, built from nflows."""

import torch
from nflows.distributions import StandardNormal
from nflows.flows import Flow
from nflows.nn.nets import ResidualNet
from nflows.transforms import CompositeTransform, PiecewiseRationalQuadraticCouplingTransform, Transform
from nflows.transforms.splines import unconstrained_rational_quadratic_spline
from torch import Tensor, nn

from npexp.priors.flow_settings import FlowSettings

_TAIL_BOUND = 5.0
_MASSES = 2
_UNIT_SLOPE = 0.5397  # softplus of this, plus nflows' minimum derivative, is one


class TriangularSpline(Transform):
    """Each tide passes through a shift, a scale and a spline set by the masses and the tides before it.

    nflows' masked autoregressive transforms would hide the context from their first feature.
    """

    def __init__(self, tides: int, settings: FlowSettings) -> None:
        super().__init__()
        self.sizes = [1, 1, settings.bins, settings.bins, settings.bins - 1]
        self.conditioners = nn.ModuleList(_conditioner(_MASSES + i, sum(self.sizes), settings) for i in range(tides))

    def forward(self, inputs: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        return self._apply_in_order(inputs, context, inverse=False)

    def inverse(self, inputs: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        return self._apply_in_order(inputs, context, inverse=True)

    def _apply_in_order(self, inputs: Tensor, context: Tensor, inverse: bool) -> tuple[Tensor, Tensor]:
        outputs, ln_jacobian = [], inputs.new_zeros(len(inputs))
        for conditioner, values in zip(self.conditioners, inputs.T, strict=True):
            shift, ln_scale, widths, heights, slopes = conditioner(context).split(self.sizes, dim=1)
            shift, ln_scale = shift[:, 0], 3 * torch.tanh(ln_scale[:, 0] / 3)
            spline = (widths, heights, slopes + _UNIT_SLOPE)
            start = values if inverse else (values - shift) * torch.exp(-ln_scale)
            output, ln_slope = unconstrained_rational_quadratic_spline(
                start, *spline, inverse=inverse, tail_bound=_TAIL_BOUND
            )
            if inverse:
                output = output * torch.exp(ln_scale) + shift
            outputs.append(output)
            ln_jacobian = ln_jacobian + ln_slope + (ln_scale if inverse else -ln_scale)
            context = torch.column_stack([context, output if inverse else values])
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
        tail_bound=_TAIL_BOUND,
    )


def build_network(tides: int, settings: FlowSettings) -> Flow:
    features = tides + _MASSES if settings.joint else tides
    transforms = [
        _coupling(features, layer, settings) if settings.joint else TriangularSpline(tides, settings)
        for layer in range(settings.transforms)
    ]
    return Flow(CompositeTransform(transforms), StandardNormal([features]))
