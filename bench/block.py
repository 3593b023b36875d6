"""A transformer block over one sequence, in PyTorch and with every step replaced by a .tl kernel."""

from functools import partial
from typing import Any

from fused import swiglu, weights
from plain_rows import EPSILON, residual_norm
from problem import Problem, Row, empty, in_f64, normal, pytorch_peers, shape_name
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention

D = 128


def by_head(tokens: Tensor) -> Tensor:
    return tokens.unflatten(1, (-1, D)).transpose(0, 1)


def in_pytorch(x: Tensor, residual: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
    first_norm, to_qkv, from_heads, second_norm, gate, up, down = parameters
    y, residual = residual_norm(x, residual, first_norm)
    q, k, v = by_head(linear(y, to_qkv))[None].chunk(3, 1)
    attended = scaled_dot_product_attention(q, k, v, is_causal=True)[0].transpose(0, 1).flatten(1)
    y, residual = residual_norm(linear(attended, from_heads), residual, second_norm)
    return linear(swiglu(y, gate, up), down), residual


def block(length: int, width: int, hidden: int) -> Problem:
    def in_tl(gemm: Any, norm: Any, attention: Any, gated: Any) -> tuple[Tensor, Tensor]:
        y, h = norm(x, residual, first_norm, None, None, EPSILON)
        attention(*by_head(gemm(y, to_qkv)).chunk(3), by_head(attended), D**-0.5)
        y, h = norm(gemm(attended, from_heads), h, second_norm, None, new_residual, EPSILON)
        return gemm(gated(y, gate, up), down, result), h

    x, residual = normal(length, width), normal(length, width)
    first_norm, second_norm = (1 + normal(width, scale=0.1) for _ in range(2))
    to_qkv, from_heads = weights(3 * width, width), weights(width, width)
    gate, up, down = weights(hidden, width), weights(hidden, width), weights(width, hidden)
    inputs = (x, residual, first_norm, to_qkv, from_heads, second_norm, gate, up, down)
    result, new_residual, attended = (empty(length, width) for _ in range(3))
    outputs = (result, new_residual)
    flops = 2 * length * width * (4 * width + 3 * hidden + length)
    return Problem(in_tl, outputs, in_f64(in_pytorch, *inputs), pytorch_peers(in_pytorch, *inputs), flops)


SUITES = {"block": [Row(shape_name(4096, 2048, 5632), partial(block, 4096, 2048, 5632))]}
