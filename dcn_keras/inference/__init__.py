"""The graph from text to answers, its postprocessor, and ensembles."""
