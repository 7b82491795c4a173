"""From config to library calls and files, for the command and for the Python functions."""
