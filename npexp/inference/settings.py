"""What a user asks of the fast sampler."""

import math
from dataclasses import dataclass

from npexp.errors import require


@dataclass
class FastSettings:
    target_error: float = 0.03
    """The largest sampling error of ln B that counts as converged."""
    effective_samples: int = 3000
    """The smallest effective sample size that counts as converged."""
    max_calls: int | None = None
    """Waveforms allowed for one hypothesis. By default 100 for each effective sample needed."""

    def check(self) -> None:
        require(1e-3 <= self.target_error < math.inf, "sampler.target_error must be at least 0.001.")
        require(0 < self.effective_samples <= 10**6, "sampler.effective_samples must lie between 1 and 1,000,000.")
        require(self.max_calls is None or self.max_calls > 0, "sampler.max_calls must be positive.")
