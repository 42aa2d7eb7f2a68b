"""Recipes that build the training data of the bundled model."""
