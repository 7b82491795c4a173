"""One module for each task. Its `run(job)` reads the config, calls the library and writes files."""
