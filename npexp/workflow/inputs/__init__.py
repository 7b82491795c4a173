"""The typed config, and the way from each of its groups to the library's objects."""
