"""Other layers of training: a convolution and a norm's gradients."""

from functools import partial

import torch
from problem import Problem, Row, calling, copy_peer, empty, in_f64, normal, pytorch_peers, shape_name
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-5
TAPS = 3


def convolve(x: Tensor, filters: Tensor) -> Tensor:
    """PyTorch sees these NHWC tensors as channels_last, so the permutations move nothing."""
    return functional.conv2d(x.permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2), padding=TAPS // 2).permute(0, 2, 3, 1)


def conv2d(n: int, h: int, w: int, c: int, k: int) -> Problem:
    x, filters, y = normal(n, h, w, c), normal(k, TAPS, TAPS, c), empty(n, h, w, k)
    sample = [0, n // 2, n - 1]
    reference = in_f64(convolve, x[sample], filters)
    torch.backends.cudnn.benchmark = True  # cuDNN times its algorithms, as the harness does tlc's candidates
    peers = {"cuDNN": partial(convolve, x, filters)}
    return Problem(calling(x, filters, y), (y,), reference, peers, flops=2 * n * h * w * filters.numel(), sample=sample)


def norm_gradients(dy: Tensor, x: Tensor, weight: Tensor, mean: Tensor, rstd: Tensor) -> tuple[Tensor, ...]:
    backward = torch.ops.aten.native_layer_norm_backward
    return tuple(backward(dy, x, weight.shape, mean, rstd, weight, weight, [True] * 3))


def layer_norm_backward(m: int, n: int) -> Problem:
    dy, x, weight = normal(m, n), normal(m, n), normal(n)
    _, mean, rstd = torch.native_layer_norm(x, weight.shape, weight, None, EPSILON)
    inputs = dy, x, weight, mean, rstd
    outputs = empty(m, n), empty(n, dtype=torch.float32), empty(n, dtype=torch.float32)
    bytes_moved = sum(it.nbytes for it in inputs + outputs)
    peers = {**copy_peer(bytes_moved), **pytorch_peers(norm_gradients, *inputs)}
    launch = calling(dy, x, weight, mean.float().flatten(), rstd.float().flatten(), *outputs)
    return Problem(launch, outputs, in_f64(norm_gradients, *inputs), peers, bytes_moved=bytes_moved)


SUITES = {
    "extra": [
        Row(f"{build.__name__}-{shape_name(*shape)}", partial(build, *shape))
        for build, shapes in (
            (conv2d, [(256, 28, 28, 128, 128), (16, 64, 64, 512, 512)]),
            (layer_norm_backward, [(65536, 1024), (16384, 4096)]),
        )
        for shape in shapes
    ]
}
