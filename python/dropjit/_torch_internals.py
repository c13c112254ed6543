"""Every private name of PyTorch that dropjit uses, so that a new PyTorch breaks only this file.

Names that only a few features need are looked up when they are used, so that the import still works
if PyTorch removes one of them.
"""

import contextlib
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
import torch.utils.checkpoint
from torch._C import DispatchKey, _functorch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils import _python_dispatch, _pytree

Function = TypeVar("Function", bound=Callable[..., Any])

# The processor.


def has_matrix_instructions() -> bool:
    """Whether PyTorch multiplies bfloat16 matrices with Intel's AMX."""
    return bool(torch.cpu._is_amx_tile_supported())


# Tensors.


def version_of(tensor: torch.Tensor) -> int:
    return int(tensor._version)


def base_of(tensor: torch.Tensor) -> torch.Tensor | None:
    return tensor._base


def has_own_dispatch(tensor: torch.Tensor) -> bool:
    return bool(torch._C._dispatch_keys(tensor).has(DispatchKey.Python))


def is_just_memory(tensor: torch.Tensor) -> bool:
    """Whether the tensor is plain data, and not subclass-like, a lazy zero or lazily negated.

    It is false for every tensor while a dispatch mode is active.
    """
    return not (_is_subclass_like(tensor) or tensor._is_zerotensor() or tensor.is_neg())


def overrides_functions(kind: Any) -> bool:
    return kind.__torch_function__ is not torch._C._disabled_torch_function_impl


def has_plain_class(tensor: torch.Tensor) -> bool:
    """Whether the tensor's class overrides no operation. That is true of `nn.Parameter` too."""
    kind = type(tensor)
    return kind is torch.Tensor or not (overrides_functions(kind) or has_own_dispatch(tensor))


_is_subclass_like = torch._C._dispatch_isTensorSubclassLike
are_overrides_enabled = torch._C._is_torch_function_enabled
tree_leaves = _pytree.tree_leaves


def shard_offset(tensor: Any, placements: Any) -> tuple[int, ...]:
    """Where this rank's part of a `DTensor` starts, under those placements."""
    from torch.distributed.tensor._utils import compute_local_shape_and_global_offset

    return tuple(
        compute_local_shape_and_global_offset(tensor.shape, tensor.device_mesh, placements)[1]
    )


# Modules.

# The attributes of a module that hold its parameters, buffers and submodules.
MODULE_STORES = ("_parameters", "_buffers", "_modules")


def has_forward_hooks(module: torch.nn.Module) -> bool:
    return bool(module._forward_pre_hooks) or bool(module._forward_hooks)


# Dispatch modes.

count_modes = torch._C._len_torch_dispatch_stack
without_modes = _python_dispatch._disable_current_modes


def is_faking() -> bool:
    """Whether a fake, proxy or functional mode is on: tensors lack data, or ops are recorded."""
    keys = torch._C._TorchDispatchModeKey
    modes = (torch._C._get_dispatch_mode(key) for key in (keys.FAKE, keys.PROXY, keys.FUNCTIONAL))
    return any(mode is not None for mode in modes)


# Autograd and torch.func.

is_transforming = torch._C._are_functorch_transforms_active
is_transformed = _functorch.is_functorch_wrapped_tensor
is_any_autocast_enabled = torch._C._is_any_autocast_enabled
is_forward_grad_enabled = torch._C._is_fwd_grad_enabled
without_transforms = torch._C._DisableFuncTorch
below_autograd = torch._C._AutoDispatchBelowAutograd

# The variable that holds PyTorch's nesting level of forward-mode autograd. pytorch.cpp reads it on
# every call.
DUAL_LEVEL_MODULE, DUAL_LEVEL_NAME = forward_ad, "_current_level"


def has_dual_level() -> bool:
    return bool(forward_ad._current_level >= 0)


def vmap_sizes() -> list[Any] | None:
    """The batch size of each `torch.vmap` that is running. None under `functionalize`."""
    sizes = []
    for level in _functorch.get_interpreter_stack() or ():
        kind = level.key()
        if kind == _functorch.TransformType.Functionalize:
            return None
        if kind == _functorch.TransformType.Vmap:
            sizes.append(_functorch.CVmapInterpreterPtr(level).batchSize())
    return sizes


def unwrapped(tensor: torch.Tensor) -> tuple[torch.Tensor, list[tuple[int, int]]]:
    """The tensor inside the `torch.func` wrappers, and the level and axis of each `vmap` over it.

    The outermost `vmap` comes first.
    """
    batches: list[tuple[int, int]] = []
    while is_transformed(tensor):
        if _functorch.is_batchedtensor(tensor):
            batch = _functorch.maybe_get_level(tensor), _functorch.maybe_get_bdim(tensor)
            batches.insert(0, batch)
        tensor = _functorch.get_unwrapped(tensor)
    return tensor, batches


def may_have_derivative(tensor: torch.Tensor) -> bool:
    """Whether autograd, forward mode or a `torch.func` transform might differentiate `tensor`."""
    if not tensor.is_floating_point():
        return False
    if has_dual_level() and (is_transforming() or forward_ad.unpack_dual(tensor)[1] is not None):
        return True
    while is_transformed(tensor) and not tensor.requires_grad:
        tensor = _functorch.get_unwrapped(tensor)
    return bool(tensor.requires_grad)


def is_vmap_innermost() -> bool:
    level = _functorch.peek_interpreter_stack()
    return level is not None and level.key() == _functorch.TransformType.Vmap


def batched_at(tensor: torch.Tensor, level: int) -> torch.Tensor:
    """Wraps `tensor` as batched along its first axis, for the `torch.vmap` at `level`."""
    return _functorch._add_batch_dim(tensor, 0, level)


# PyTorch's legacy vmap, which `is_grads_batched` uses.

is_legacy_batched = _functorch.is_legacy_batchedtensor


def innermost_legacy_batch(tensor: torch.Tensor) -> tuple[int, int]:
    """The level and batch size of the innermost legacy vmap over `tensor`.

    PyTorch has no query for them, so this removes levels until none is left.
    """
    level = 0
    while is_legacy_batched(tensor):
        level += 1
        tensor = without_legacy_batch(tensor, level, 1)
    return level, len(tensor)


def without_legacy_batch(tensor: torch.Tensor, level: int, size: int) -> torch.Tensor:
    """Makes the batch the first axis. A tensor that lacks the level is expanded to `size`."""
    return torch._remove_batch_dim(tensor, level, size, 0)


def with_legacy_batch(tensor: torch.Tensor, level: int) -> torch.Tensor:
    return torch._add_batch_dim(tensor, 0, level)


# Checkpointing.


def wrap_recomputations(wrap: Callable[[Any], Any]) -> None:
    """Applies `wrap` to each checkpoint function that may rerun the current code in backward."""
    # PyTorch's non-reentrant checkpoint is found through the saved-tensor hooks that it sets.
    checkpoint_state = torch.utils.checkpoint._CheckpointFrame
    for pack, _ in _saved_tensor_hooks():
        for cell in getattr(pack, "__closure__", None) or ():
            with contextlib.suppress(ValueError):  # The cell is empty.
                if isinstance(state := cell.cell_contents, checkpoint_state):
                    state.recompute_fn = wrap(state.recompute_fn)
    # Any other checkpoint is an autograd function. Forward mode is off inside an autograd function,
    # unless a `jvp` has turned it on again, so the stack is searched only in those two cases.
    if not is_forward_grad_enabled() or has_dual_level():
        for context in _running_autograd_functions():
            context.apply = wrap(vars(context).get("apply") or _weakly(context.apply))


def _weakly(method: Any) -> Callable[..., Any]:
    """Calls `method` through a weak reference.

    An object that held its own bound method would form a cycle, and keep its tensors alive until
    the garbage collector runs.
    """
    reference: Any = weakref.WeakMethod(method)
    return lambda *args: reference()(*args)


def _saved_tensor_hooks() -> list[tuple[Any, Any]]:
    """All active pack and unpack hooks. PyTorch shows only the top pair, so pop and restore all."""
    autograd, pairs = torch._C._autograd, []
    while pair := autograd._top_saved_tensors_default_hooks(True):
        pairs.append(pair)
        autograd._pop_saved_tensors_default_hooks()
    for pair in reversed(pairs):
        autograd._push_saved_tensors_default_hooks(*pair)
    return pairs


def _running_autograd_functions() -> Iterator[Any]:
    """The `ctx` of each `forward(ctx, ...)` on the stack, other than those of compiled graphs."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        code = frame.f_code
        if code.co_name == "forward" and code.co_argcount and code.co_varnames[0] != "self":
            context = frame.f_locals.get(code.co_varnames[0])
            is_graph = frame.f_globals.get("__name__", "").startswith("torch._functorch")
            if isinstance(context, torch.autograd.function.BackwardCFunction) and not is_graph:
                yield context


# Graphs.

is_jit_tracing = torch._C._is_tracing
_UNKNOWN_EXTENT = 1021  # Stands in for an extent that depends on the data.


def is_making_graph() -> bool:
    return get_proxy_mode() is not None


def example_extent(extent: Any) -> int:
    """The value of a symbolic extent in the call that is being traced. Reading it adds no guard."""
    hint = extent.node.hint if isinstance(extent, torch.SymInt) else extent
    return _UNKNOWN_EXTENT if hint is None else int(hint)


def expression_of(extent: Any) -> Any:
    """A symbolic extent in SymPy."""
    return extent.node.expr


def range_of(extent: Any) -> tuple[int, int, int]:
    """The minimum and maximum of a symbolic extent, and the step between its possible values."""
    expression = expression_of(extent)
    bounds = extent.node.shape_env.bound_sympy(expression)
    step = expression.as_coeff_Add()[1].as_content_primitive()[0]
    # PyTorch reasons as if no symbol were ever 0 or 1.
    return int(max(bounds.lower, 2)), int(min(bounds.upper, 2**63 - 1)), step.numerator


def assume(condition: Any) -> None:
    torch._check(condition)


def is_in_torch_compile() -> bool:
    return torch._guards.CompileContext.try_get() is not None


def never_compiled(function: Function) -> Function:
    """Keeps Dynamo from compiling `function` when an eager part of a compiled function calls it.

    Unlike `torch.compiler.disable`, this adds nothing to the time of a call.
    """
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:
        function = torch.compiler.disable(function)
    return function


def activation_memory_budget() -> float:
    """The budget of the graph that is being traced, or the current region's own if it has one."""
    from torch._functorch import config

    mode = get_proxy_mode()
    annotated = getattr(torch.fx.traceback, "_get_memory_budget_annotation", None)  # Not in 2.10.
    if mode and annotated and (budget := annotated(_last_node(mode))) is not None:
        return float(budget)
    return float(config.activation_memory_budget)


@contextlib.contextmanager
def never_recomputed() -> Iterator[None]:
    """Makes torch.compile save the results of the block's operators for backward.

    It does not recompute them, unless the activation memory budget is 0.
    """
    mode = get_proxy_mode()
    node = _last_node(mode)
    yield
    while node is not _last_node(mode):
        node = node.next
        node.meta["recompute"] = torch.utils.checkpoint.CheckpointPolicy.MUST_SAVE


def _last_node(mode: Any) -> Any:
    return mode.tracer.graph._root.prev


@contextlib.contextmanager
def without_autograd_cache() -> Iterator[None]:
    """Turns off AOTAutograd's cache, for all threads.

    That cache identifies a graph by its operators, so it would not notice a replaced kernel.
    """
    from torch._functorch import config

    entries = [config._config[f"enable{kind}_autograd_cache"] for kind in ("", "_remote")]
    before = [entry.env_value_force for entry in entries]
    for entry in entries:
        entry.env_value_force = False
    try:
        yield
    finally:
        for entry, value in zip(entries, before, strict=True):
            entry.env_value_force = value


# The dispatcher.

# The first dispatch key that an operator meets under a torch.func transform.
TRANSFORM_KEY = "FuncTorchDynamicLayerFrontMode"
# Inference mode skips autograd's dispatch keys, but not this one. A kernel at the device's own key
# would catch inference mode too, but then `torch.export` would stop decomposing the operator.
INFERENCE_KEY = "BackendSelect"


def stock_kernel(operator: Any, key: str) -> Callable[..., Any]:
    """The operator's current kernel at the dispatch key `key`. It takes the key set first."""
    if key == INFERENCE_KEY:  # The operator has no kernel there, so go on to the next key.
        this = getattr(DispatchKey, key)
        return lambda keys, *args, **kwargs: operator.redispatch(keys.remove(this), *args, **kwargs)
    kernel: Callable[..., Any] = torch.library.get_kernel(operator, key).call_boxed
    return kernel


def definition_for_graphs(operator: Any) -> Callable[..., Any] | None:
    """The Python decomposition that PyTorch prefers to the kernel while tracing a graph, if any."""
    if not torch._C._dispatch_tls_is_dispatch_key_included(DispatchKey.PythonDispatcher):
        return None
    definition: Callable[..., Any] | None = operator.py_kernels.get(
        DispatchKey.CompositeImplicitAutograd
    )
    return definition


@contextlib.contextmanager
def registered(kernels: dict[tuple[Any, str], Callable[..., Any]]) -> Iterator[None]:
    """Registers a kernel for each ATen operator and dispatch key, until the `with` block ends.

    Each kernel takes the key set as its first argument.
    """
    library = torch.library.Library("aten", "IMPL")

    def forget_lookups() -> None:
        for operator, _ in kernels:
            operator._dispatch_cache.clear()

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for (operator, key), kernel in kernels.items():
                library.impl(operator, kernel, key, with_keyset=True)
        forget_lookups()
        yield
    finally:
        library._destroy()
        forget_lookups()
