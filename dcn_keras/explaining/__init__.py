"""A model's intermediate values for one answer, as arrays and as a figure."""
