"""A stand-in for a CUDA device, so that the code's GPU branches run on a machine without one.

Every tensor stays in host memory, but its storage notes where it is supposed to be, and `device`
answers accordingly. What CUDA would refuse raises `DeviceError`. This says nothing about the speed,
the memory use or the rounding of a real GPU.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

GPU = torch.device("cuda", 0)
HOST = torch.device("cpu")
MEMORY = 16 * 2**30

_FACTORIES = (
    *("arange", "as_tensor", "empty", "eye", "full", "linspace", "ones", "tensor", "zeros"),
    *("rand", "randint", "randn", "randperm", "tril_indices", "triu_indices"),
    *("empty_like", "full_like", "ones_like", "rand_like", "zeros_like"),
)
#: The host must wait for these, to learn a value or the size of the result.
_WAITING = {
    *("_local_scalar_dense", "equal", "_linalg_check_errors", "_linalg_eigh", "isin"),
    *("nonzero", "masked_select", "bincount", "_unique2", "unique_consecutive", "unique_dim"),
}
#: These accept indices from the host for a tensor on the GPU.
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class DeviceError(RuntimeError):
    """CUDA would refuse this, or would not promise a right result."""


@dataclass
class Counts:
    """The operations that were sent to the GPU, and the times that the host waited for it."""

    operations: int = 0
    syncs: int = 0

    def reset(self):
        self.operations = 0
        self.syncs = 0


def _place(tensor):
    """`GPU`, `HOST`, or None for a tensor that torch made within an operation, to match the others."""
    if tensor.layout != torch.strided:
        return None
    return getattr(tensor.untyped_storage(), "place", HOST)


def _put(tensor, place):
    if tensor.layout == torch.strided:
        tensor.untyped_storage().place = place
    return tensor


def _tensors_in(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += _tensors_in(value)
    return found


class _Referee(TorchDispatchMode):
    """Sees each operation, checks and counts it, and places its results."""

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation.is_view:  # It shares its input's storage.
            return operation(*args, **kwargs)
        inputs = _tensors_in([*args, *kwargs.values()])
        places = {_place(tensor) for tensor in inputs}
        name = operation.overloadpacket.__name__
        place = HOST if HOST in places else None
        if GPU in places:
            self._check(name, args, kwargs, inputs)
            self.counts.operations += 1
            self.counts.syncs += _waits(name, args, kwargs, places)
            place = GPU
        result = operation(*args, **kwargs)
        for output in _tensors_in([result]):
            is_new = not any(output is tensor for tensor in inputs)
            if is_new or _place(output) is None:
                _put(output, place)
        return result

    @staticmethod
    def _check(name, args, kwargs, inputs):
        if name == "sparse_sampled_addmm":
            raise DeviceError("cuSPARSE does not promise a right result for repeated entries.")
        if kwargs.get("generator") is not None:
            raise DeviceError(f"{name} draws on the GPU from a generator of the host.")
        if name == "copy_":
            return
        if name in _INDEXING:
            inputs = _tensors_in([args[0], *args[2:]])
        writes_to_host = name.endswith("_") and _place(inputs[0]) == HOST
        if writes_to_host or any(_place(tensor) == HOST and tensor.dim() for tensor in inputs):
            raise DeviceError(f"{name} got tensors on both the host and the GPU.")


def _waits(name, args, kwargs, places):
    if name in _INDEXING:
        indices = _tensors_in(args[1])
        return any(index.dtype == torch.bool or _place(index) == HOST for index in indices)
    if name == "repeat_interleave":
        return kwargs.get("output_size") is None
    return name in _WAITING or (name == "copy_" and HOST in places)


def _named_place(device):
    return GPU if torch.device(device).type == "cuda" else HOST


def _placing(factory):
    """A function that makes tensors, with its `device` turned into a note on the result."""
    may_follow = factory.__name__.endswith(("_like", "as_tensor"))

    @wraps(factory)
    def make(*args, device=None, **kwargs):
        follows_a_tensor = may_follow and isinstance(args[0], Tensor)
        if device is None and follows_a_tensor:
            return factory(*args, **kwargs)
        place = HOST if device is None else _named_place(device)
        if place == GPU and kwargs.get("generator") is not None:
            raise DeviceError(f"{factory.__name__} draws on the GPU from a generator of the host.")
        made = factory(*args, **kwargs)
        if follows_a_tensor and made is args[0]:
            return made.to(place)
        return _put(made, place)

    return make


def _tensor_methods(counts):
    """What replaces the methods and properties of `Tensor` that have to do with its device."""
    real = torch._C.TensorBase

    def to(tensor, *args, copy=False, **kwargs):
        if args and isinstance(args[0], Tensor):
            device, dtype = args[0].device, args[0].dtype
        else:
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        tensor = real.to(tensor, dtype or tensor.dtype, copy=copy)
        if device is None or _named_place(device) == tensor.device:
            return tensor
        counts.syncs += 1
        return _put(tensor.clone(), _named_place(device))

    def numpy(tensor, force=False):
        if tensor.is_cuda and not force:
            raise DeviceError("NumPy cannot read a tensor on the GPU.")
        return real.numpy(tensor, force=force)

    def tolist(tensor):
        counts.syncs += tensor.is_cuda
        return real.tolist(tensor)

    def new_tensor(tensor, *args, **kwargs):
        counts.syncs += tensor.is_cuda
        return _put(real.new_tensor(tensor, *args, **kwargs), tensor.device)

    return {
        "device": property(lambda tensor: _place(tensor) or HOST),
        "is_cuda": property(lambda tensor: _place(tensor) == GPU),
        "is_cpu": property(lambda tensor: _place(tensor) != GPU),
        "cpu": lambda tensor: tensor.to(HOST),
        "to": to,
        "numpy": numpy,
        "tolist": tolist,
        "new_tensor": new_tensor,
    }


@contextmanager
def simulated_gpu():
    """Within this block, `GPU` is a device of 16 GB. It yields the running `Counts`."""
    counts = Counts()
    properties = SimpleNamespace(total_memory=MEMORY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "get_device_properties", lambda device: properties)
        for name in _FACTORIES:
            patch.setattr(torch, name, _placing(getattr(torch, name)))
        for name, method in _tensor_methods(counts).items():
            patch.setattr(Tensor, name, method)
        with _Referee(counts):
            yield counts
