"""From matter to stars: weighted sets of stellar sequences."""
