"""Hydra config groups, shipped as the package `npexp.conf`."""
