"""The functional models, their loss and their train step."""

import importlib

from dcn_keras.layers.common import ON_TENSORFLOW
from dcn_keras.models.cascade import CascadeNetwork
from dcn_keras.models.network import DynamicCoattentionNetwork
from dcn_keras.models.span_head import SpanHeadNetwork

__all__ = ["CascadeNetwork", "DynamicCoattentionNetwork", "SpanHeadNetwork"]

if ON_TENSORFLOW:  # Registers the optimizer, which a `.keras` file of a trained model refers to.
    importlib.import_module("dcn_keras.training.optimizer")
