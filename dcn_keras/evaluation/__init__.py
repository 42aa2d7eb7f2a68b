"""Exact match and F1, the best no-answer threshold, and an HTML report."""

from dcn_keras.evaluation.evaluator import evaluate
from dcn_keras.evaluation.squad import score

__all__ = ["evaluate", "score"]
