"""The `npexp` command: its arguments, and what is checked before and written after its jobs."""
