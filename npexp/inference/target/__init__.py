"""One hypothesis on one event, as a density that samplers can draw from."""
