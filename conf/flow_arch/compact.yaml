# Exact masses, and a small flow for the tides. Its values are the schema's defaults.
name: compact
