"""The size of a flow and its training schedule."""

from dataclasses import dataclass, fields

from npexp.errors import require


@dataclass
class FlowSettings:
    """The defaults are `flow_arch=compact`."""

    joint: bool = False
    """Learn masses and tides together. Otherwise masses stay exact and only the tides are learnt."""
    transforms: int = 1
    hidden_units: int = 48
    blocks: int = 2
    bins: int = 16
    draws: int = 200_000
    validation_fraction: float = 0.2
    batch_size: int = 1024
    learning_rate: float = 1e-2
    anneal: bool = True
    """Lower the learning rate to zero along a cosine."""
    max_epochs: int = 10
    patience: int = 5
    threads: int = 1
    max_divergence: float = 5e-3
    """A flow is refused if a marginal Jensen-Shannon divergence, in bits, exceeds this."""

    def check(self) -> None:
        for item in fields(FlowSettings):
            value = getattr(self, item.name)
            require(isinstance(value, bool) or value > 0, f"flow_arch.{item.name} must be positive.")
        require(
            max(self.transforms, self.blocks) <= 32
            and self.bins <= 256
            and self.transforms * self.blocks * self.hidden_units**2 <= 2e7,
            "A flow may have 32 transforms, 32 blocks, 256 bins, and 2e7 for transforms × blocks × hidden_units².",
        )
        require(self.validation_fraction < 1, "flow_arch.validation_fraction must be below 1.")
        require(1000 <= self.draws <= 10**7, "flow_arch.draws must lie between 1,000 and 10,000,000.")


# Appendix B of Wouters et al., arXiv:2511.22987. It gives no number of bins: 4 is the default of its library.
PAPER = FlowSettings(
    joint=True,
    transforms=4,
    hidden_units=256,
    blocks=3,
    bins=4,
    learning_rate=1e-4,
    anneal=False,
    max_epochs=2000,
    patience=250,
    threads=2,
)
