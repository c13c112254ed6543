"""Times a training step of BERT with and without dropjit, and tells its peak memory.

The model is BERT-base with random weights. It trains with AdamW under bfloat16 autocast.
"""

import argparse
import contextlib
import gc
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import transformers
from gpu_peer_cases import P

import dropjit.torch as djt


@contextlib.contextmanager
def stock(model: Any) -> Iterator[list[str]]:
    yield []


@contextlib.contextmanager
def installed(model: Any) -> Iterator[list[str]]:
    """Runs under `install`, and notes where each operator ran, since some may stay in PyTorch."""
    notes: list[str] = []
    with djt.install() as installation:
        yield notes
    if not installation.report():
        raise RuntimeError("install() saw no dropout")
    for row in installation.report():
        where = "dropjit" if row.reason is None else f"PyTorch: {row.reason}"
        notes.append(f"{row.operator} ran on {where}")


@contextlib.contextmanager
def patched(model: Any) -> Iterator[list[str]]:
    if "patched by dropjit" not in repr(djt.patch(model)):
        raise RuntimeError("patch() found no dropout module")
    yield []


@contextlib.contextmanager
def patched_with_attention(model: Any) -> Iterator[list[str]]:
    calls = 0

    def attend(*arguments: Any, **options: Any) -> Any:
        nonlocal calls
        calls += 1
        return djt.scaled_dot_product_attention(*arguments, **options)

    with patched(model), mock.patch("torch.nn.functional.scaled_dot_product_attention", attend):
        yield []
    if calls == 0:
        raise RuntimeError("the model did not call scaled_dot_product_attention")


# For each way: the dropout rate, and the context manager that the model trains in, which yields
# notes for the table.
WAYS: dict[str, tuple[float, Callable[[Any], contextlib.AbstractContextManager[list[str]]]]] = {
    "stock, p = 0": (0.0, stock),
    "stock": (P, stock),
    "install()": (P, installed),
    "patch()": (P, patched),
    "patch() and djt's attention": (P, patched_with_attention),
}


def new_model(p: float, device: str) -> Any:
    tiny = {"num_hidden_layers": 1, "hidden_size": 64, "num_attention_heads": 1, "vocab_size": 99}
    config = transformers.BertConfig(
        hidden_dropout_prob=p,
        attention_probs_dropout_prob=p,
        attn_implementation="sdpa",
        **(tiny if device == "cpu" else {}),
    )
    torch.manual_seed(0)
    with torch.device(device):
        return transformers.BertForSequenceClassification(config).train()


def milliseconds(model: Any, batch: int, tokens: int, device: str) -> float:
    """A step's time in the best round. The first round warms up, and does not count."""
    words = torch.randint(model.config.vocab_size, (batch, tokens), device=device)
    labels = torch.randint(2, (batch,), device=device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    rounds, steps = (5, 4) if device == "cuda" else (1, 1)
    times = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16):
                loss = model(input_ids=words, labels=labels).loss
            loss.backward()
            optimizer.step()
        if not loss.isfinite():  # Reading the loss also waits for the device.
            raise RuntimeError(f"the loss is {loss.item()}")
        times.append(1e3 * (time.perf_counter() - start) / steps)
    return min(times[1:])


def row(way: str, batch: int, tokens: int, device: str) -> str:
    gc.collect()  # The last way's model must not count towards this one's peak.
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    p, context = WAYS[way]
    model = new_model(p, device)
    with context(model) as notes:
        taken = milliseconds(model, batch, tokens, device)
    peak = f"{torch.cuda.max_memory_allocated() / 2**20:.0f}" if device == "cuda" else "-"
    return "\n  ".join([f"{way:<28} {taken:9.2f} {peak:>9}", *notes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=int)
    parser.add_argument("tokens", type=int, help="at most 512")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="cpu rehearses a tiny model"
    )
    options = parser.parse_args()

    title = f"BERT, {options.batch} x {options.tokens} tokens"
    print(f"{title:<28} {'ms a step':>9} {'peak MiB':>9}", flush=True)
    has_failed = False
    for way in WAYS:
        try:
            print(row(way, options.batch, options.tokens, options.device), flush=True)
        except Exception:  # The other ways are still worth having.
            print(f"{way} failed\n{traceback.format_exc()}", flush=True)
            has_failed = True
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
