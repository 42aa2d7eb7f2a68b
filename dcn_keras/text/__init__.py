"""Tokenizers, windows and spans, in TensorFlow ops that stock TF Serving links."""

from dcn_keras.text.bert_tokenizer import BertTokenizer
from dcn_keras.text.byte_pair import BytePairTokenizer
from dcn_keras.text.tokenizers import Tokenizer, WordPieceTokenizer, WordTokenizer

__all__ = ["BertTokenizer", "BytePairTokenizer", "Tokenizer", "WordPieceTokenizer", "WordTokenizer"]
