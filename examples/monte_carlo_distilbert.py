"""Monte Carlo dropout on a pretrained sentiment model, with and without `install`.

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
    model = AutoModelForSequenceClassification.from_pretrained(MODEL)

    prediction = chance_of_positive(model, tokens)
    stock, before = sample(model, tokens, options.samples, options.rounds)
    with djt.install() as installed:
        ours, after = sample(model, tokens, options.samples, options.rounds)
        is_unchanged = torch.equal(chance_of_positive(model, tokens), prediction)

    print(f"{'chance of positive':<48} {'eval':>6} {'PyTorch':>16} {'dropjit':>16}")
    for index, sentence in enumerate(SENTENCES):
        spreads = (f"{x[:, index].mean():.4f} ± {x[:, index].std():.4f}" for x in (stock, ours))
        print(f"{sentence:<48} {prediction[index]:.4f}  {'  '.join(spreads)}")
    print(f"\n{installed.report()}\n")
    print(f"{options.samples} samples: {before * 1e3:.0f} ms before, {after * 1e3:.0f} ms after")

    if not is_unchanged:
        raise SystemExit("the eval output has changed")
    print("the eval output is unchanged")


if __name__ == "__main__":
    main()
