"""What is checked, derived and said of every sampler's result."""
