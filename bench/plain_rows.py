"""Plain kernels that only memory holds back, beside a copy of as many bytes."""

from collections.abc import Callable
from functools import partial
from random import Random

import torch
from problem import Problem, Result, Row, calling, copy_peer, empty, normal, uniform
from suite import Suite, log_uniform, row_of, sample_rows
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-5
WIDTHS, TENSOR_BYTES = (8, 262144), (100_000_000, 300_000_000)


def streaming(
    inputs: tuple[Tensor, ...],
    outputs: tuple[Tensor, ...],
    reference: Result,
    sample: tuple[Tensor, ...] | None,
    *scalars: float,
) -> Problem:
    bytes_moved = sum(it.nbytes for it in inputs + outputs)
    launch = calling(*inputs, *outputs, *scalars)
    return Problem(launch, outputs, reference, copy_peer(bytes_moved), bytes_moved=bytes_moved, sample=sample)


def residual_norm(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    h = x + residual
    return functional.rms_norm(h, weight.shape, weight, EPSILON), h


def softmax(m: int, n: int) -> Problem:
    x = normal(m, n)
    sample = sample_rows(x)
    return streaming((x,), (empty(m, n),), x[sample].double().softmax(1), sample)


def rms_norm(m: int, n: int) -> Problem:
    x, residual, weight = normal(m, n), normal(m, n), normal(n)
    sample = sample_rows(x)
    reference = residual_norm(x[sample].double(), residual[sample].double(), weight.double())
    return streaming((x, residual, weight), (empty(m, n), empty(m, n)), reference, sample, EPSILON)


def layer_norm(m: int, n: int) -> Problem:
    x, weight, bias = normal(m, n), normal(n), normal(n)
    sample = sample_rows(x)
    reference = functional.layer_norm(x[sample].double(), (n,), weight.double(), bias.double(), EPSILON)
    return streaming((x, weight, bias), (empty(m, n),), reference, sample, EPSILON)


def cross_entropy(m: int, v: int) -> Problem:
    x = normal(m, v, scale=3)  # peaked, or the one-hot would hide an error in the softmax
    labels = uniform(m, low=0, high=v, dtype=torch.int32)
    sample = sample_rows(x)
    logits = x[sample].double().requires_grad_()
    loss = functional.cross_entropy(logits, labels[sample].long(), reduction="none")
    (gradient,) = torch.autograd.grad(loss, logits, torch.ones_like(loss))
    return streaming((x, labels), (empty(m, dtype=torch.float32), empty(m, v)), (loss.detach(), gradient), sample)


def transpose(m: int, n: int) -> Problem:
    x = normal(m, n)
    return streaming((x,), (empty(n, m),), x.T, None)


def column_sum(m: int, n: int) -> Problem:
    x = normal(m, n)
    return streaming((x,), (empty(n, dtype=torch.float32),), x.sum(0, dtype=torch.float64), None)


def draw(build: Callable[[int, int], Problem], random: Random, number: int) -> Row:
    """Every second width is odd, and the others are multiples of 8. The number of rows is likewise."""
    is_odd = number % 2
    n = log_uniform(random, *WIDTHS, 1 if is_odd else 8) | is_odd
    least, most = (size // (2 * n) for size in TENSOR_BYTES)
    return row_of(build, {}, M=log_uniform(random, least, most, 1 if is_odd else 8) | is_odd, N=n)


SUITES = {
    build.__name__: Suite(f"{build.__name__}.tl", partial(draw, build), 30)
    for build in (softmax, rms_norm, layer_norm, cross_entropy, transpose, column_sum)
}
