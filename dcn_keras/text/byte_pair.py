"""RoBERTa's byte-level byte-pair encoding, with byte offsets."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_text as tf_text

from dcn_keras.text.aligned_tokenizer import AlignedTokenizer, Subwords, count_since_last
from dcn_keras.text.offsets import TextBuffer

# Merging takes up to one iteration for each byte of a piece, so a longer piece is split.
MAX_PIECE_BYTES = 256

_SPACE = r"\t-\r\x{85}\p{Z}"
# RE2 has no lookahead. Splitting at this first leaves the matches of GPT-2's `\s+(?!\S)`.
_CHUNK = rf"[{_SPACE}]?[^{_SPACE}]+"
_PIECE = rf"'(?:[stmd]|re|ve|ll)| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACE}\p{{L}}\p{{N}}]+"
_NO_MERGE = 2**31 - 1


def get_byte_symbols() -> list[str]:
    """Returns the printable character that stands for each byte in a vocabulary."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    substitutes = iter(range(0x100, 0x200))
    return [chr(byte if byte in printable else next(substitutes)) for byte in range(256)]


class BytePairTokenizer(AlignedTokenizer):
    """RoBERTa's tokenizer.

    Args:
        vocabulary: The tokens, which must include all of `get_byte_symbols`.
        merges: Pairs of tokens with a space between them, in the order in which they apply.
        add_prefix_space: Whether a text's first word is encoded as if it followed a space.
        layout: Whether to add the features of `layers.layout` to the ids, for a `SeparateEncoder`.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        merges: Sequence[str],
        add_prefix_space: bool = False,
        layout: bool = False,
    ) -> None:
        super().__init__(vocabulary)
        self.merges = merges
        self.add_prefix_space = add_prefix_space
        self.layout = layout
        ids = {token: index for index, token in enumerate(vocabulary)}
        pairs = [merge.split(" ") for merge in merges]
        ranks = {ids[a] * len(vocabulary) + ids[b]: rank for rank, (a, b) in enumerate(pairs)}
        entries = tf.lookup.KeyValueTensorInitializer(
            tf.constant(list(ranks), tf.int64), tf.constant(list(ranks.values()), tf.int32)
        )
        self._ranks = tf.lookup.StaticHashTable(entries, default_value=_NO_MERGE)
        self.resources.append(self._ranks)
        self._byte_ids = tf.constant([ids[symbol] for symbol in get_byte_symbols()], tf.int64)
        self._merged_ids = tf.constant([ids[a + b] for a, b in pairs] + [0], tf.int64)

    def split_subwords(self, texts: tf.Tensor) -> Subwords:
        """Tokenizes a vector of strings as the checkpoint's tokenizer does."""
        prefix_lengths = tf.zeros_like(texts, tf.int32)
        if self.add_prefix_space:
            needs_prefix = tf.strings.substr(texts, 0, 1) != " "
            prefix_lengths = tf.cast(needs_prefix, tf.int32)
            texts = tf.where(needs_prefix, " " + texts, texts)
        buffer = TextBuffer(texts)
        text_index, starts, ends = _split_pieces(texts)
        pieces, piece_index = tf.unique(buffer.slice_bytes(text_index, starts, ends))
        ids, byte_offsets, splits = self._merge_bytes(TextBuffer(pieces))

        tokens = tf.ragged.range(tf.gather(splits, piece_index), tf.gather(splits, piece_index + 1))
        piece = tokens.value_rowids()
        base = starts - tf.gather(prefix_lengths, text_index)
        base = tf.gather(base - tf.gather(byte_offsets, tf.gather(splits, piece_index)), piece)
        return Subwords(
            ids=tf.cast(tf.gather(ids, tokens.values), tf.int32),
            text_index=tf.gather(text_index, piece),
            starts=tf.maximum(base + tf.gather(byte_offsets, tokens.values), 0),
            ends=base + tf.gather(byte_offsets, tokens.values + 1),
        )

    def _merge_bytes(self, pieces: TextBuffer) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Applies each piece's first applicable merge, in all pieces at once, until none is left.

        Returns:
            The ids, their offsets in `pieces` and the index of each piece's first id. The last two
            have one more entry, for the end.
        """

        def rank_pairs(ids: tf.Tensor, piece: tf.Tensor) -> tf.Tensor:
            ranks = self._ranks.lookup(ids[:-1] * len(self.vocabulary) + ids[1:])
            return tf.where(piece[:-1] == piece[1:], ranks, _NO_MERGE)

        def merge_pairs(
            ranks: tf.Tensor, ids: tf.Tensor, piece: tf.Tensor, offsets: tf.Tensor
        ) -> tuple[tf.Tensor, ...]:
            best_ranks = tf.gather(tf.math.segment_min(ranks, piece[:-1]), piece[:-1])
            is_merged = (ranks == best_ranks) & (ranks < _NO_MERGE)
            # In a run of one symbol, pairs overlap, and every second one merges.
            is_merged &= count_since_last(~tf.concat([[False], is_merged[:-1]], 0)) % 2 == 0
            merged_ids = tf.gather(self._merged_ids, tf.minimum(ranks, len(self.merges)))
            ids = tf.concat([tf.where(is_merged, merged_ids, ids[:-1]), ids[-1:]], 0)
            kept = tf.where(tf.concat([[True], ~is_merged], 0))[:, 0]
            ids, piece, offsets = (tf.gather(values, kept) for values in (ids, piece, offsets))
            return rank_pairs(ids, piece), ids, piece, offsets

        # One more byte, in a piece of its own, marks the end.
        byte_values = tf.io.decode_raw(pieces.content + " ", tf.uint8)
        ids = tf.gather(self._byte_ids, tf.cast(byte_values, tf.int32))
        piece_indices = tf.range(tf.size(pieces.lengths) + 1)
        piece = tf.repeat(piece_indices, tf.concat([pieces.lengths, [1]], 0))
        _, ids, piece, offsets = tf.while_loop(
            lambda ranks, *_: tf.reduce_min(ranks) < _NO_MERGE,
            merge_pairs,
            (rank_pairs(ids, piece), ids, piece, tf.range(tf.size(ids))),
            shape_invariants=(tf.TensorShape([None]),) * 4,
        )
        return ids, offsets, tf.searchsorted(piece, piece_indices)

    def get_config(self) -> dict[str, Any]:
        """Returns the constructor's arguments, except the vocabulary."""
        return {
            "merges": list(self.merges),
            "add_prefix_space": self.add_prefix_space,
            "layout": self.layout,
        }


def _split_pieces(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the text index, start and end of each range that is encoded on its own."""
    # The split op reads C strings, so NUL becomes another control character.
    texts = tf.strings.regex_replace(texts, r"\x00", "\x01")
    chunks, chunk_starts, _ = tf_text.regex_split_with_offsets(texts, _CHUNK, _CHUNK)
    pieces, starts, ends = tf_text.regex_split_with_offsets(chunks.values, _PIECE, _PIECE)
    parts = tf.ragged.range(starts.values, ends.values, MAX_PIECE_BYTES)
    piece = parts.value_rowids()
    chunk = tf.gather(pieces.value_rowids(), piece)
    base = tf.gather(chunk_starts.values, chunk)
    part_ends = tf.minimum(parts.values + MAX_PIECE_BYTES, tf.gather(ends.values, piece))
    text_index = tf.gather(chunks.value_rowids(), chunk)
    return tuple(tf.cast(x, tf.int32) for x in (text_index, base + parts.values, base + part_ends))
