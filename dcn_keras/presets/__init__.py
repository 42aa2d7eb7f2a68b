"""Preset storage, checkpoint converters and the bundled model."""
