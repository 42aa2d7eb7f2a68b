"""The Dynamic Coattention Network's layers, one file for each part of the paper.

Shapes in comments use the paper's letters: B examples, m document words, n question
words, hidden size l and pool size p. Position 0 of each side is its sentinel, and
padding follows the words.
"""

from dcn_keras.layers.cascade_decoder import CascadeDecoder
from dcn_keras.layers.coattention import Coattention
from dcn_keras.layers.decoder import DynamicPointingDecoder
from dcn_keras.layers.encoder import DocumentQuestionEncoder
from dcn_keras.layers.fusion import Fusion
from dcn_keras.layers.highway_maxout import HighwayMaxoutNetwork
from dcn_keras.layers.joint_encoder import JointEncoder
from dcn_keras.layers.linear_pointer import LinearPointer
from dcn_keras.layers.pair_encoder import PairEncoder
from dcn_keras.layers.selector import Selector
from dcn_keras.layers.sentinel import Sentinel, SentinelMask
from dcn_keras.layers.separate_encoder import SeparateEncoder

__all__ = [
    "CascadeDecoder",
    "Coattention",
    "DocumentQuestionEncoder",
    "DynamicPointingDecoder",
    "Fusion",
    "HighwayMaxoutNetwork",
    "JointEncoder",
    "LinearPointer",
    "PairEncoder",
    "Selector",
    "Sentinel",
    "SentinelMask",
    "SeparateEncoder",
]
