"""Unmodified models: how much of their dropout `install` reaches, and what a training step costs.

Its arguments are a model, a dtype, "eager" or "compiled", and optionally the number of rounds.
It prints one row as JSON.
"""

import contextlib
import json
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import dropjit.torch as djt

from .timing import in_turns, seconds_a_call
from .work import P

LAYERS, WIDTH, HEADS, TOKENS, BATCH, WORDS = 2, 512, 8, 512, 4, 1000
ROUNDS = 9

# For each way to run a model: the dropout rate, and the context manager that it runs in.
WAYS: dict[str, tuple[float, Callable[[], Any]]] = {
    "p = 0": (0.0, contextlib.nullcontext),
    "stock": (P, contextlib.nullcontext),
    "installed": (P, djt.install),
}

# A model in training mode, and the function that runs it.
Subject = tuple[Any, Callable[[Any], Any]]

_SIZES = {
    "num_hidden_layers": LAYERS,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "intermediate_size": 4 * WIDTH,
}


def _on_words(model: Any, **more: Any) -> Subject:
    words = torch.randint(WORDS, (BATCH, TOKENS))
    return model, lambda model: model(input_ids=words, **more)[0]


def _on_vectors(model: Any) -> Subject:
    x = torch.randn(BATCH, TOKENS, WIDTH)
    return model, lambda model: model(x)[0] if isinstance(model, nn.LSTM) else model(x)


def new_subject(name: str, p: float) -> Subject:
    torch.manual_seed(0)
    rates = {"hidden_dropout_prob": p, "attention_probs_dropout_prob": p}
    if name == "bert":
        config = transformers.BertConfig(vocab_size=WORDS, **_SIZES, **rates)
        return _on_words(transformers.BertModel(config))
    if name == "gpt2":
        rates = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), p)
        config = transformers.GPT2Config(
            vocab_size=WORDS, n_layer=LAYERS, n_embd=WIDTH, n_head=HEADS, use_cache=False, **rates
        )
        return _on_words(transformers.GPT2Model(config))
    if name == "t5":
        config = transformers.T5Config(
            vocab_size=WORDS, num_layers=LAYERS, d_model=WIDTH, num_heads=HEADS, dropout_rate=p
        )
        return _on_words(transformers.T5EncoderModel(config))
    if name == "vit":  # 22 x 22 patches and the class token.
        model = transformers.ViTModel(transformers.ViTConfig(image_size=352, **_SIZES, **rates))
        images = torch.randn(BATCH, 3, 352, 352)
        return model, lambda model: model(images)[0]
    if name == "llama-lora":
        import peft

        config = transformers.LlamaConfig(
            vocab_size=WORDS, attention_dropout=p, num_key_value_heads=2, use_cache=False, **_SIZES
        )
        lora = peft.LoraConfig(r=8, lora_dropout=p, target_modules="all-linear")
        return _on_words(peft.get_peft_model(transformers.LlamaModel(config), lora).train())
    if name == "lstm":
        return _on_vectors(nn.LSTM(WIDTH, WIDTH, LAYERS, batch_first=True, dropout=p))
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, p, batch_first=True)
    return _on_vectors(nn.TransformerEncoder(layer, LAYERS))


class CountingDraws(TorchDispatchMode):
    """Counts the mask elements that PyTorch draws, independently of dropjit's own report."""

    elements = 0

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if "bernoulli" in operator.name() or operator.name() == "aten::native_dropout":
            self.elements += args[0].numel()
        return operator(*args, **(kwargs or {}))


class Trainer:
    def __init__(self, name: str, dtype: str, p: float, context: Callable[[], Any]) -> None:
        self.model, self._run = new_subject(name, p)
        self.context = context
        self._autocast = dtype == "bfloat16"

    def loss(self) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._autocast):
            return self._run(self.model).float().square().mean()

    def step(self) -> None:
        self.model.zero_grad()
        self.loss().backward()

    def seconds(self) -> float:
        with self.context():
            return seconds_a_call(self.step, ())

    def draws(self) -> int:
        with self.context(), CountingDraws() as counter:
            self.loss()
        return int(counter.elements)

    def saved_bytes(self) -> int:
        storages = {}

        def keep(tensor: Any) -> Any:
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        with self.context(), torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
            self.loss()
        for parameter in self.model.parameters():
            storages.pop(parameter.untyped_storage().data_ptr(), None)
        return sum(storage.nbytes() for storage in storages.values())


def measure(name: str, dtype: str, rounds: int = ROUNDS) -> dict[str, Any]:
    trainers = {way: Trainer(name, dtype, p, context) for way, (p, context) in WAYS.items()}
    for trainer in trainers.values():
        trainer.seconds()  # A warm-up step.
    seconds = in_turns({way: trainer.seconds for way, trainer in trainers.items()}, rounds)
    return {
        "model": name,
        "dtype": dtype,
        "reach": 1 - trainers["installed"].draws() / trainers["stock"].draws(),
        "seconds": seconds["p = 0"],
        "ratios": {way: seconds[way] / seconds["p = 0"] for way in ("stock", "installed")},
        "saved_bytes": {way: trainer.saved_bytes() for way, trainer in trainers.items()},
    }


def measure_compiled(name: str, dtype: str, rounds: int = ROUNDS) -> dict[str, Any]:
    """Times the model under `torch.compile`, with and without `install`.

    Installing discards compiled graphs, so the two ways cannot alternate with each other. Each
    alternates with the eager model at p = 0 instead.
    """
    yardstick = Trainer(name, dtype, 0.0, contextlib.nullcontext)
    ratios = {}
    for way, context in (("stock", contextlib.nullcontext), ("installed", djt.install)):
        with context():
            trainer = Trainer(name, dtype, P, contextlib.nullcontext)
            trainer.model.compile()
            times = [trainer.seconds() / yardstick.seconds() for _ in range(2 + rounds)]
        ratios[way] = statistics.median(times[2:])
    return {"model": name, "dtype": dtype, "ratios": ratios}


def main() -> None:
    transformers.logging.set_verbosity_error()
    name, dtype, mode, *rounds = sys.argv[1:]
    function = measure_compiled if mode == "compiled" else measure
    print(json.dumps(function(name, dtype, *map(int, rounds))))


if __name__ == "__main__":
    main()
