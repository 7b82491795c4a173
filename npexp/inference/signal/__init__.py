"""Where an event's signal lies, before any hypothesis is named."""
