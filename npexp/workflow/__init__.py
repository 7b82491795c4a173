"""Typed config, tasks, the cache, MLflow and the command."""
