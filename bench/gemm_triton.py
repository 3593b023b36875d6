# mypy: allow-untyped-defs, allow-incomplete-defs
"""Triton's GEMM, for sizes that its tile divides."""

import os
from unittest import mock

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

held_to_mma_sync: set[tuple[int, ...]] = set()


@triton.jit
def gemm(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, column = tl.swizzle2d(tl.program_id(0) // (N // BN), tl.program_id(0) % (N // BN), M // BM, N // BN, 8)
    m, n, k = row * BM + tl.arange(0, BM), column * BN + tl.arange(0, BN), tl.arange(0, BK)
    a_tile, b_tile = a + m[:, None] * K + k[None, :], b + n[None, :] * K + k[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(K // BK):
        acc = tl.dot(tl.load(a_tile), tl.load(b_tile), acc)
        a_tile += BK
        b_tile += BK
    tl.store(c + m[:, None] * N + n[None, :], acc.to(c.dtype.element_ty))


def on_mma_sync(a, b, c, *tile):
    bm, bn, bk, stages, warps = tile
    (m, n), k = c.shape, a.shape[1]

    def launch():
        return gemm[(m // bm * (n // bn),)](a, b, c, m, n, k, bm, bn, bk, num_stages=stages, num_warps=warps)

    if (m, n, k, *tile) in held_to_mma_sync:
        launch()
        return
    with mock.patch.dict(os.environ, DISABLE_MMA_V3="1"):
        if "mma.sync" not in launch().asm["ptx"]:
            raise RuntimeError("Triton did not keep to mma.sync")
    held_to_mma_sync.add((m, n, k, *tile))


def to_cubin(element, capability, bm, bn, bk, stages, warps):
    """Compiles with no GPU and no cache, for aligned arguments."""
    constants = {"BM": bm, "BN": bn, "BK": bk}
    signature = dict(zip(gemm.arg_names, [f"*{element}"] * 3 + ["i32"] * 3 + ["constexpr"] * 3))
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(6)}
    source = triton.compiler.ASTSource(gemm, signature, constants, aligned)
    with mock.patch.dict(os.environ, TRITON_ALWAYS_COMPILE="1"):
        return triton.compile(source, GPUTarget("cuda", capability, 32), {"num_stages": stages, "num_warps": warps})
