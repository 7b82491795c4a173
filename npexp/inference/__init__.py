"""Samplers and their results."""
