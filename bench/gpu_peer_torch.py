"""The cases in PyTorch: the blocks, eager or compiled, and FlashAttention-2."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from gpu_peer_cases import BLOCKS, DTYPES, HEAD_SIZES, SCALE, Case, P, Shape
from gpu_timing import Replay, set_count
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Call = Callable[[], object]
Tensors = Sequence[Any]


def dropout(x: Any, bias: Any, residual: Any) -> Any:
    return functional.dropout(x, P)


def bias_residual(x: Any, bias: Any, residual: Any) -> Any:
    return functional.dropout(x + bias, P) + residual


def gelu_block(x: Any, bias: Any, residual: Any) -> Any:
    return functional.dropout(functional.gelu(x + bias), P) + residual


def softmax(x: Any, bias: Any, residual: Any) -> Any:
    return functional.dropout((x * SCALE + bias).softmax(-1), P)


def layer_norm(x: Any, bias: Any, residual: Any) -> Any:
    return functional.layer_norm(bias_residual(x, bias, residual), bias.shape, bias, bias)


def start(device: str) -> None:
    print(f"# PyTorch {torch.__version__}")
    if device == "cuda":
        # A backward runs on the stream of its forward, and the default stream cannot be captured.
        torch.cuda.set_stream(torch.cuda.Stream())


def make_sets(shapes: Sequence[Shape], dtype: str, device: str) -> list[Tensors]:
    kind = getattr(torch, dtype)
    count = set_count(math.prod(shapes[0]) * kind.itemsize, is_quick=device == "cpu")
    return [[torch.randn(s, dtype=kind, device=device) for s in shapes] for _ in range(count)]


def replay_of(call_on: Callable[[Tensors], Call], sets: list[Tensors]) -> Replay:
    calls = list(map(call_on, sets))
    if not sets[0][0].is_cuda:
        return lambda count: [call() for call in calls * count]

    for _ in range(2):  # The first calls compile and tune, which a capture does not allow.
        calls[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        # Holding the results gives each call memory of its own to write to.
        results = [call() for call in calls]

    def replay(count: int) -> object:
        for _ in range(count):
            graph.replay()
        torch.cuda.synchronize()
        return calls, results  # The graph uses their tensors, so keep them alive.

    return replay


def block_forward(function: Callable[..., Any], tensors: Tensors) -> Call:
    return partial(function, *tensors)


def block_backward(function: Callable[..., Any], gradients: int, tensors: Tensors) -> Call:
    # A compiled backward computes every gradient that is required, whichever are asked for.
    primals = [x.detach().requires_grad_() for x in tensors[:gradients]]
    y = function(*primals, *tensors[gradients:])
    return partial(torch.autograd.grad, y, primals, tensors[-1], retain_graph=True)


def compiler(device: str) -> Callable[[Any], Any]:
    import torch._functorch.config
    import torch._inductor.config

    # A compiled backward is timed many times, so it must not overwrite the tensors that forward
    # saved.
    torch._functorch.config.donated_buffer = False
    # An earlier run that filled Inductor's cache may have shared the GPU, and so tuned badly.
    torch._inductor.config.autotune_local_cache = False
    # Inductor's code for a CPU is slow to build, and says nothing about its code for a GPU.
    backend = "inductor" if device == "cuda" else "aot_eager"
    return partial(torch.compile, dynamic=False, fullgraph=True, backend=backend)


def block_cases(shape: Shape, device: str, is_compiled: bool) -> Iterator[Case]:
    start(device)
    programs = [dropout, bias_residual, gelu_block, softmax, layer_norm]
    functions = list(map(compiler(device), programs)) if is_compiled else programs
    for dtype in DTYPES:
        sets = make_sets((shape, shape[-1:], shape), dtype, device)
        for function, (name, gradients) in zip(functions, BLOCKS.items(), strict=True):
            forward = partial(block_forward, function)
            yield Case(name, dtype, len(sets), partial(replay_of, forward, sets))
            if gradients:
                backward = partial(block_backward, function, gradients)
                yield Case(f"{name}-backward", dtype, len(sets), partial(replay_of, backward, sets))


def attend(is_causal: bool, q: Any, k: Any, v: Any) -> Any:
    # With no other back end allowed, PyTorch raises rather than fall back. On a CPU, only the MATH
    # back end supports dropout.
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION if q.is_cuda else SDPBackend.MATH):
        return functional.scaled_dot_product_attention(q, k, v, dropout_p=P, is_causal=is_causal)


def attention_forward(is_causal: bool, tensors: Tensors) -> Call:
    return partial(attend, is_causal, *tensors[:3])


def attention_and_backward(is_causal: bool, tensors: Tensors) -> Call:
    primals = [x.detach().requires_grad_() for x in tensors[:3]]
    return lambda: torch.autograd.grad(attend(is_causal, *primals), primals, tensors[3])


def attention_cases(shape: Shape, device: str) -> Iterator[Case]:
    start(device)
    ways = {"forward": attention_forward, "and-backward": attention_and_backward}
    for head_size in HEAD_SIZES:
        sets = make_sets([(*shape, head_size)] * 4, "bfloat16", device)
        for mask, is_causal in (("full", False), ("causal", True)):
            for way, call_on in ways.items():
                prepare = partial(replay_of, partial(call_on, is_causal), sets)
                yield Case(f"{mask}-{head_size}-{way}", "bfloat16", len(sets), prepare)
