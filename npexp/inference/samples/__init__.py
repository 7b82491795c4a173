"""What serves the readers of other analyses' posterior samples."""
