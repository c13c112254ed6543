"""Models that one process exports and another loads. Run as a script, this file loads them."""

import sys
from pathlib import Path

import torch


def train(model, batches):
    """The losses of a few steps, and the parameters after them."""
    torch.manual_seed(1)
    losses = []
    for x in batches:
        losses.append(model(x).square().mean())
        parameters = [value for _, value in sorted(model.named_parameters())]
        with torch.no_grad():
            for value, slope in zip(
                parameters, torch.autograd.grad(losses[-1], parameters), strict=True
            ):
                value -= 0.1 * slope
    return [tensor.detach() for tensor in (*losses, *parameters)]


if __name__ == "__main__":
    import dropjit.torch as djt

    # A decoy with the same name and serial number as the saved function. The loaded model must not
    # run it.
    def forward(key, x):
        return 0 * x

    djt.fuse(forward)(torch.empty(2, device="meta"))

    folder = Path(sys.argv[1])
    batches = torch.load(folder / "batches.pt")
    torch.save(train(torch.export.load(folder / "model.pt2").module(), batches), folder / "out.pt")
