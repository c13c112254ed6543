"""The dropout variants of dropjit.torch, and PyTorch's formulas for them."""

import torch

import dropjit.torch as djt

ALPHA = 1.7580993408473766

# For each variant, the shape of an input and the shape of its mask.
SHAPES = {
    "dropout": ((2, 3, 4), (2, 3, 4)),
    "dropout1d": ((3, 4, 2), (3, 4, 1)),
    "dropout2d": ((3, 4, 2, 2), (3, 4, 1, 1)),
    "dropout3d": ((3, 4, 1, 2, 2), (3, 4, 1, 1, 1)),
    "alpha_dropout": ((2, 3, 4), (2, 3, 4)),
    "feature_alpha_dropout": ((3, 4, 2), (3, 4, 1)),
    "native_dropout": ((2, 3, 4), (2, 3, 4)),
}


def ours(name):
    """dropjit's variant as `f(input, p, training, ...)`, which returns only the output tensor."""
    function = getattr(djt, name)
    return (lambda *a, **k: function(*a, **k)[0]) if name == "native_dropout" else function


def formula(name, x, mask, p):
    """What ATen's Dropout.cpp computes from its Bernoulli noise."""
    noise = mask.to(x.dtype)
    if p == 1:
        return x * 0
    if "alpha" not in name:
        return x * noise.div(1 - p)
    a = ((ALPHA**2 * p + 1) * (1 - p)) ** -0.5
    return x * noise.mul(a) + noise.add(-1).mul(ALPHA * a).add(ALPHA * a * p)


def noise(*shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def seeded(function, *args, seed=0, **kwargs):
    torch.manual_seed(seed)
    return function(*args, **kwargs)
