"""Monte Carlo dropout on a pretrained sentiment model, before and after `patch`.

Needs `transformers`, which downloads the model (270 MB) on first use.
"""

import argparse
import statistics
import time
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import dropjit.torch as djt

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTENCES = [
    "A warm, funny and beautifully acted film.",
    "Two tedious hours that I will never get back.",
    "It is a film, and it has actors in it.",
]


def chance_of_positive(model: Any, tokens: Any) -> torch.Tensor:
    chances: torch.Tensor = model(**tokens).logits.softmax(-1)
    return chances[:, model.config.label2id["POSITIVE"]]


def sample(model: Any, tokens: Any, count: int, rounds: int) -> tuple[torch.Tensor, float]:
    """`count` predictions for each sentence, each with its own masks, and the seconds taken."""
    draw = torch.vmap(lambda _: chance_of_positive(model, tokens), randomness="different")
    model.train()
    seconds = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        samples = draw(torch.empty(count))
        seconds.append(time.perf_counter() - start)
    model.eval()
    return samples, statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=5, help="how many to take the median time of")
    options = parser.parse_args()
    if options.samples < 2 or options.rounds < 1:
        parser.error("it takes at least 2 samples and 1 round")

    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    tokens = AutoTokenizer.from_pretrained(MODEL)(SENTENCES, padding=True, return_tensors="pt")
    # vmap has no batching rule for the fused attention kernel.
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, attn_implementation="eager")

    prediction = chance_of_positive(model, tokens)
    stock, before = sample(model, tokens, options.samples, options.rounds)
    djt.patch(model)
    patched, after = sample(model, tokens, options.samples, options.rounds)

    print(f"{'chance of positive':<48} {'eval':>6} {'before patch':>16} {'after patch':>16}")
    for index, sentence in enumerate(SENTENCES):
        spreads = (f"{x[:, index].mean():.4f} ± {x[:, index].std():.4f}" for x in (stock, patched))
        print(f"{sentence:<48} {prediction[index]:.4f}  {'  '.join(spreads)}")
    swapped = sum(isinstance(module, djt.Dropout) for module in model.modules())
    print(f"{swapped} dropout modules swapped")
    print(f"{options.samples} samples: {before * 1e3:.0f} ms before, {after * 1e3:.0f} ms after")

    if not torch.equal(chance_of_positive(model, tokens), prediction):
        raise SystemExit("the eval output has changed")
    print("the eval output is unchanged")


if __name__ == "__main__":
    main()
