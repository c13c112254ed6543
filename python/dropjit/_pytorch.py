"""The Python half of pytorch.cpp. It is imported only once a PyTorch tensor has been seen."""

import torch
from torch.autograd import forward_ad

_USE_FUSE = "wrap the function in dropjit.torch.fuse, and pass the tensor as an argument"


def objection(tensor: torch.Tensor, captured: bool) -> str | None:
    """Why a view of the tensor's memory would not stand for it, if it would not."""
    # A capture outlives this call, and so the present grad mode.
    if tensor.requires_grad and (captured or torch.is_grad_enabled()):
        return f"the tensor requires grad, which would be lost: detach it, or {_USE_FUSE}"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return f"the tensor is inside a torch.func transform: {_USE_FUSE}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "the tensor must be dense, and not sparse or nested"
    if torch._C._dispatch_keys(tensor).has(torch._C.DispatchKey.Python):
        return f"a {type(tensor).__name__} has no plain memory: pass what it wraps"
    if tensor.is_neg():
        return "the tensor is lazily negated: call its resolve_neg"
    if torch._C._is_fwd_grad_enabled() and forward_ad.unpack_dual(tensor).tangent is not None:
        return f"the tensor has a tangent, which would be lost: {_USE_FUSE}"
    return None


def new_storage(size: int, index: int) -> torch.UntypedStorage:
    """Memory from the caching allocator, for the device's current stream."""
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{index}").untyped_storage()


def on_storage(storage: torch.UntypedStorage, dtype: str, shape: tuple[int, ...]) -> torch.Tensor:
    """A tensor that PyTorch fully owns. One from DLPack would ignore `record_stream`."""
    return torch.empty(0, dtype=getattr(torch, dtype), device=storage.device).set_(
        storage, 0, shape
    )
