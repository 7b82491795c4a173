"""Each paper's tables and figures, with its published values beside ours."""
