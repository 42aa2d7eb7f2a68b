"""Helpers that are not specific to question answering."""
