"""Neural priors from dense-matter physics, for gravitational-wave inference."""
