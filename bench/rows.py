"""Kernels that only memory holds back."""

from collections.abc import Callable
from functools import partial

import torch
from problem import Problem, Result, Row, calling, copy_peer, empty, in_f64, normal, pytorch_peers, shape_name
from torch import Tensor

EPSILON = 1e-5
SHAPES = [(16384, 8192), (16384, 8191), (1048576, 128), (4096, 32768), (131072, 1000), (40000, 3072), (1024, 131072)]
SHAPES += [(13423, 9999), (2670, 50257)]


def residual_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    h = x + residual
    return torch.nn.functional.rms_norm(h, weight.shape, weight, EPSILON), h


def streaming(
    function: Callable[..., Result], inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...], *scalars: float
) -> Problem:
    bytes_moved = sum(it.nbytes for it in inputs + outputs)
    peers = {**copy_peer(bytes_moved), **pytorch_peers(function, *inputs)}
    launch = calling(*inputs, *outputs, *scalars)
    return Problem(launch, outputs, in_f64(function, *inputs), peers, bytes_moved=bytes_moved)


def softmax(m: int, n: int) -> Problem:
    return streaming(lambda x: x.softmax(1), (normal(m, n),), (empty(m, n),))


def rms_norm(m: int, n: int) -> Problem:
    return streaming(residual_norm, (normal(m, n), normal(m, n), normal(n)), (empty(m, n), empty(m, n)), EPSILON)


def transpose(m: int, n: int) -> Problem:
    return streaming(lambda x: x.T.contiguous(), (normal(m, n),), (empty(n, m),))


SUITES = {
    "rows": [
        Row(f"{build.__name__}-{shape_name(*shape)}", partial(build, *shape))
        for build in (softmax, rms_norm, transpose)
        for shape in SHAPES
    ]
}
