"""Gradual structured pruning of a cascade's attention heads and feed-forward units.

A unit is removed by zeroing its rows of the following kernel. Its importance is the first-order
estimate of the change in loss that this causes, averaged over recent steps.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

# The head count and the feed-forward width that each block keeps. Few tokens reach the last blocks.
BLOCK_SIZES = [[10, 768]] * 6 + [[12, 1024]] * 3 + [[12, 1536]] * 3
_START, _END = 0.06, 0.36  # The part of training over which the units are removed.


class Pruner:
    """Chooses the units to keep, for the kernels at `indices` among the weights named `paths`."""

    def __init__(self, paths: list[str], sizes: Mapping[str, int]) -> None:
        self.indices, self.unit_counts, self.target_counts = [], [], []
        for index, path in enumerate(paths):
            if match := re.search(r"/block_(\d+)/(merge_heads|contract)/kernel", path):
                is_attention = match[2] == "merge_heads"
                self.indices.append(index)
                self.unit_counts.append(
                    sizes["num_heads" if is_attention else "intermediate_width"]
                )
                self.target_counts.append(BLOCK_SIZES[int(match[1])][0 if is_attention else 1])

    def compute_importances(self, weights: list[Any], gradients: list[Any]) -> list[Any]:
        """Returns one step's importance of each unit, for each kernel."""
        return [
            abs((weights[index] * gradients[index]).reshape(count, -1).sum(axis=1))
            for index, count in zip(self.indices, self.unit_counts, strict=True)
        ]

    def update_masks(self, masks: list[Any], importances: list[Any], progress: float) -> list[Any]:
        """Removes the least important units, on a cubic schedule."""
        remaining = (1 - np.clip((progress - _START) / (_END - _START), 0, 1)) ** 3
        new_masks = []
        for mask, importance, target in zip(masks, importances, self.target_counts, strict=True):
            count = target + round(remaining * (len(mask) - target))
            ranks = np.argsort(np.argsort(-np.where(mask, importance, -1)))
            new_masks.append((ranks < count).astype(np.float32))
        return new_masks

    def apply_masks(self, weights: list[Any], masks: list[Any]) -> list[Any]:
        """Returns `weights` with zeros in the rows of the removed units."""
        weights = list(weights)
        for index, mask in zip(self.indices, masks, strict=True):
            kernel = weights[index]
            weights[index] = (kernel.reshape(len(mask), -1) * mask[:, None]).reshape(kernel.shape)
        return weights


def remove_pruned_units(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the weights of the equivalent model with `BLOCK_SIZES`."""
    result = dict(weights)
    for name, kernel in weights.items():
        for source, target, part_count in (
            ("query_key_value", "merge_heads", 3),
            ("expand", "contract", 1),
        ):
            if "/block_" in name and name.endswith(f"{target}/kernel"):
                is_kept = kernel.any(axis=1)
                result[name] = kernel[is_kept]
                for variable in ("kernel", "bias"):
                    source_name = name.replace(f"{target}/kernel", f"{source}/{variable}")
                    result[source_name] = weights[source_name][..., np.tile(is_kept, part_count)]
    return result
