"""Populations, hypotheses, and the flows that approximate them."""
