"""Strain, noise, waveforms and likelihoods."""
