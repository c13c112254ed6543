"""What a run has measured."""

import dataclasses
from typing import Any

from .work import Case

# Times only a backward, which reads a mask that the forward stored as one bit an element.
FROM_BITS = "dropjit-bits"
# dropjit's implementations. The first runs on NumPy arrays, and the second on PyTorch tensors.
OURS = ("dropjit", "dropjit-torch", FROM_BITS)
JAX = ("jax-threefry2x32", "jax-rbg")
PEERS = ("eager", "compile", *JAX)
MODELS = ("bert", "gpt2", "t5", "vit", "llama-lora", "lstm", "encoder")
ATTENTION_MODELS = ("bert", "gpt2", "t5", "encoder")

Seconds = dict[Case, dict[str, float]]  # By case, and then by implementation.
_BY_CASE = ("warm", "default_allocator", "first_call")


@dataclasses.dataclass
class Figures:
    remarks: list[str]  # The hardware, the versions, and where a peer was inexact.
    warm: Seconds = dataclasses.field(default_factory=dict)  # Warm calls, with a warm allocator.
    # The large cases again, with the default allocator.
    default_allocator: Seconds = dataclasses.field(default_factory=dict)
    first_call: Seconds = dataclasses.field(default_factory=dict)
    transformer: dict[str, float] = dataclasses.field(default_factory=dict)
    models: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    compiled_models: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    small_models: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    blocks: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    blocks_default_allocator: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    # The kernels' times at each CPU level.
    kernels: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    overhead: dict[str, float] = dataclasses.field(default_factory=dict)
    growth: dict[str, Any] = dataclasses.field(default_factory=dict)
    inside_jax: dict[str, Any] = dataclasses.field(default_factory=dict)
    attention: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    peak: dict[str, Any] = dataclasses.field(default_factory=dict)  # What bench_peak prints.
    attention_memory: dict[str, int] = dataclasses.field(default_factory=dict)
    attention_first_call: dict[str, float] = dataclasses.field(default_factory=dict)
    attention_models: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    attention_per_sample: dict[str, float] = dataclasses.field(default_factory=dict)

    def remark(self, remarks: list[str]) -> None:
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def add(self, other: "Figures") -> None:
        """Merges in the figures that another part has measured."""
        self.remark(other.remarks)
        for name, value in vars(other).items():
            if value and name != "remarks":
                setattr(self, name, value)

    def to_json(self) -> dict[str, Any]:
        def rows(table: Seconds) -> list[dict[str, Any]]:
            return [case._asdict() | {"seconds": seconds} for case, seconds in table.items()]

        return vars(self) | {name: rows(getattr(self, name)) for name in _BY_CASE}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Figures":
        def table(rows: list[dict[str, Any]]) -> Seconds:
            return {Case(row["work"], row["size"], row["dtype"]): row["seconds"] for row in rows}

        tables: dict[str, Any] = {name: table(saved.get(name, [])) for name in _BY_CASE}
        return Figures(**saved | tables)


def speedup(seconds: dict[str, float], ours: str) -> float | None:
    """How many times faster `ours` is than the fastest peer that was measured."""
    peers = [seconds[peer] for peer in PEERS if peer in seconds]
    return min(peers) / seconds[ours] if peers and ours in seconds else None
