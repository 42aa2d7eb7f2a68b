"""Reads the tokenizer files of a Hugging Face checkpoint."""

import json
from pathlib import Path
from typing import Any

from dcn_keras.errors import UnsupportedCheckpointError
from dcn_keras.text import BertTokenizer, BytePairTokenizer, Tokenizer, WordPieceTokenizer

_TOKENIZER_CLASSES = "Bert", "DistilBert", "Roberta", "PreTrained", "TokenizersBackend"
# The types of the model, the normalizer and the pre-tokenizer in `tokenizer.json`.
_PIPELINES = ("WordPiece", "BertNormalizer", "BertPreTokenizer"), ("BPE", None, "ByteLevel")
# Each special token's default in WordPiece and in byte-pair encoding.
_SPECIAL_TOKENS = {
    "pad_token": ("[PAD]", "<pad>"),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "unk_token": ("[UNK]", "<unk>"),
}


class CheckpointVocabulary:
    """The tokens and the tokenizer settings in `directory`.

    Id 0 is padding in this package, so the padding token and the first token exchange their ids.

    Attributes:
        tokens: The tokens, after that exchange.
        padding_id: The padding token's id in the checkpoint.
        merges: The merges of byte-pair encoding, or None for WordPiece.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._settings = self._read_json("special_tokens_map") | self._read_json("tokenizer_config")
        self._pipeline = self._read_json("tokenizer")
        self._validate_type()
        ids, self.merges = self._read_model()
        self._validate_added_tokens(ids)
        # A duplicate line leaves an id without a token. No text contains these placeholders.
        tokens = {index: token for token, index in ids.items() if token}
        self.tokens = [tokens.get(index, f"[unused {index}]") for index in range(max(tokens) + 1)]
        self.padding_id = index = self.get_special_id("pad_token")
        self.tokens[0], self.tokens[index] = self.tokens[index], self.tokens[0]

    def get_special_id(self, name: str) -> int:
        """Returns the id of a special token, such as `"cls_token"`."""
        token = self._settings.get(name) or _SPECIAL_TOKENS[name][self.merges is not None]
        return self.tokens.index(token if isinstance(token, str) else token["content"])

    def create_exact_tokenizer(self) -> Tokenizer:
        """Returns a tokenizer that gives the checkpoint's own ids."""
        if self.merges is not None:
            return self.create_tokenizer(layout=False)
        lowercase = self._is_uncased()
        strip_accents = self._get_setting("strip_accents", "strip_accents", None)
        return BertTokenizer(
            self.tokens,
            lowercase,
            lowercase if strip_accents is None else strip_accents,
            self._get_setting("tokenize_chinese_chars", "handle_chinese_chars", True),
            self.tokens[self.get_special_id("unk_token")],
        )

    def create_tokenizer(self, layout: bool) -> Tokenizer:
        """Returns a tokenizer for a new model, whose WordPiece follows this package's words."""
        if self.merges is None:
            return WordPieceTokenizer(self.tokens, self._is_uncased(), layout)
        add_prefix_space = self._get_setting("add_prefix_space", "add_prefix_space", False)
        return BytePairTokenizer(self.tokens, self.merges, add_prefix_space, layout)

    def _is_uncased(self) -> bool:
        return self._get_setting("do_lower_case", "lowercase", True)

    def _get_setting(self, name: str, pipeline_name: str, default: Any) -> Any:
        stage = self._pipeline.get("normalizer") or self._pipeline.get("pre_tokenizer", {})
        return self._settings.get(name, stage.get(pipeline_name, default))

    def _read_json(self, stem: str) -> dict[str, Any]:
        path = self._directory / f"{stem}.json"
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def _read_lines(self, name: str) -> list[str]:
        return (self._directory / name).read_text("utf-8").removesuffix("\n").split("\n")

    def _read_model(self) -> tuple[dict[str, int], list[str] | None]:
        if model := self._pipeline.get("model"):
            merges = [m if isinstance(m, str) else " ".join(m) for m in model.get("merges", ())]
            return model["vocab"], merges if "merges" in model else None
        if ids := self._read_json("vocab"):
            lines = self._read_lines("merges.txt")
            return ids, [line for line in lines if line and not line.startswith("#version")]
        if not (self._directory / "vocab.txt").is_file():
            raise UnsupportedCheckpointError(
                "it has none of tokenizer.json, vocab.json and vocab.txt."
            )
        return {line.rstrip(): i for i, line in enumerate(self._read_lines("vocab.txt"))}, None

    def _validate_type(self) -> None:
        name = self._settings.get("tokenizer_class") or "Bert"
        is_supported = name.removesuffix("Fast").removesuffix("Tokenizer") in _TOKENIZER_CLASSES
        if is_supported and self._pipeline:
            stages = (self._pipeline[key] or {} for key in ("model", "normalizer", "pre_tokenizer"))
            types = tuple(stage.get("type") for stage in stages)
            name = " with ".join(filter(None, types))
            # Early files omit the model's type.
            is_supported = any(types in (known, (None, *known[1:])) for known in _PIPELINES)
        if not is_supported:
            raise UnsupportedCheckpointError(
                f"its tokenizer must be BERT's WordPiece or RoBERTa's byte-level BPE; found {name}."
            )

    def _validate_added_tokens(self, ids: dict[str, int]) -> None:
        entries = self._pipeline.get("added_tokens") or [
            *self._settings.get("added_tokens_decoder", {}).values()
        ]
        special_tokens = {entry["content"] for entry in entries if entry["special"]}
        added_tokens = {entry["content"] for entry in entries} | {*self._read_json("added_tokens")}
        if unsupported := sorted(added_tokens - special_tokens - ids.keys()):
            raise UnsupportedCheckpointError(
                f"added tokens are not supported; found {unsupported[0]!r}."
            )
