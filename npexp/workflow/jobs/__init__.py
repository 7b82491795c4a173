"""A job's folder and record, the cache, and MLflow."""
