"""Converts records to model inputs, for training and for inference."""
