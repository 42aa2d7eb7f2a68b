"""The processor's capabilities."""

from pathlib import Path


def has_cpu_feature(name: str) -> bool:
    """Returns whether /proc/cpuinfo lists the flag `name`. It is false outside Linux."""
    cpu_info = Path("/proc/cpuinfo")
    return cpu_info.exists() and name in cpu_info.read_text().split()


def has_cpu_bfloat16() -> bool:
    """Returns whether the processor has bfloat16 instructions."""
    return has_cpu_feature("avx512_bf16")
