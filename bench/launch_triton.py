# mypy: allow-untyped-defs, allow-incomplete-defs
"""The Triton kernels that bench/launch.py measures against."""

import itertools

import triton
import triton.language as tl


@triton.jit
def add(x, y, z, length, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < length
    tl.store(z + index, tl.load(x + index, inside) + tl.load(y + index, inside), inside)


@triton.jit
def tma_gemm(a, b, c, K, BLOCK: tl.constexpr):
    m, n = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, BLOCK):
        acc = tl.dot(a.load([m, k]), b.load([n, k]).T, acc)
    c.store([m, n], acc.to(tl.bfloat16))


@triton.jit
def square_gemm(a, b, c, size, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, size, BK):
        k = start + tl.arange(0, BK)
        acc = tl.dot(tl.load(a + m[:, None] * size + k[None, :]), tl.load(b + n[None, :] * size + k[:, None]), acc)
    tl.store(c + m[:, None] * size + n[None, :], acc.to(tl.float16))


def tune_gemm(a, b, c, candidates):
    configs = [
        triton.Config({"BM": bm, "BN": bn, "BK": bk}, num_warps=8, num_stages=stages)
        for bm, bn, bk, stages in itertools.product(*candidates.values())
    ]
    size = len(a)
    triton.autotune(configs, key=["size"])(square_gemm)[lambda it: (size // it["BM"], size // it["BN"])](a, b, c, size)
