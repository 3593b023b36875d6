"""For interfaces.py: how to draw the sizes of each example, and how much work they mean."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

import torch
from suite import log_uniform
from torch import Tensor

SIZES = ("small", "large", "odd")
STREAMED_ELEMENTS = (40_000_000, 80_000_000)  # in one tensor, which is several times the L2 cache
Extents = dict[str, int]


@dataclass
class Dice:
    random: Random
    size: str

    def extent(self, least: int, most: int, small: int = 200) -> int:
        """A large extent is a multiple of 16, and an odd one has the same range. A small one is at most `small`."""
        if self.size == "small":
            return self.random.randint(small // 4, small)
        return log_uniform(self.random, least, most, 16) + (self.size == "odd")

    def count(self, least: int, most: int) -> int:
        """Of heads, batches and the like, whose alignment does not matter."""
        return 2 if self.size == "small" else log_uniform(self.random, least, most)


@dataclass
class Case:
    file: str
    draw: Callable[[Dice], Extents]
    products: str = ""  # the multiply-adds, as a formula of the extents; memory alone limits a case with none
    unit: str = "bf16"  # whose rate the products could reach
    constants: Mapping[str, Any] = field(default_factory=dict)
    kernel: str = ""  # of a file that has several
    indices: Callable[[Extents], dict[str, Tensor]] = lambda extents: {}  # the inputs that cannot be random


def product(dice: Dice) -> Extents:
    return {"M": dice.extent(512, 16384), "N": dice.extent(1024, 8192), "K": dice.extent(1024, 8192)}


def batched_product(dice: Dice) -> Extents:
    return {"L": dice.count(8, 64), **{name: dice.extent(256, 2048) for name in "MNK"}}


def deep_product(dice: Dice) -> Extents:
    return {"M": dice.extent(64, 256), "N": dice.extent(64, 256), "K": dice.extent(100_000, 400_000, 5000)}


def few_rows(dice: Dice) -> Extents:
    """A row of 4-bit weights is whole bytes."""
    return {"M": dice.count(1, 16), "N": dice.extent(12288, 32768), "K": dice.extent(8192, 16384) * 2}


def grouped_weights(dice: Dice) -> Extents:
    extents = few_rows(dice)
    return {**extents, "GROUPS": -(-extents["K"] // 128)}


def grouped_product(dice: Dice) -> Extents:
    return {"G": dice.count(4, 32), "M": dice.extent(8192, 32768), **{name: dice.extent(1024, 4096) for name in "NK"}}


def group_ends(extents: Extents) -> dict[str, Tensor]:
    return {"ends": torch.arange(1, extents["G"] + 1) * extents["M"] // extents["G"]}


def vector(dice: Dice) -> Extents:
    return {"N": dice.extent(*STREAMED_ELEMENTS, 5000)}


def matrix(dice: Dice, rows: str = "M", columns: str = "N", widths: tuple[int, int] = (16, 65536)) -> Extents:
    width = dice.extent(*widths)
    least, most = (count // width for count in STREAMED_ELEMENTS)
    return {rows: dice.extent(least, most, 50), columns: width}


def heads(dice: Dice) -> Extents:
    return {"H": dice.count(16, 48), "S": dice.extent(1024, 4096), "T": dice.extent(1024, 4096)}


def batched_heads(dice: Dice) -> Extents:
    groups = dice.count(2, 8)
    return {**heads(dice), "B": dice.count(1, 3), "H": 4 * groups, "G": groups, "D": dice.random.choice((64, 128))}


def sequences(dice: Dice) -> Extents:
    return {"H": dice.count(64, 256), "S": dice.extent(1024, 4096)}


def paged(dice: Dice, head_counts: tuple[int, int]) -> Extents:
    batch, pages = dice.count(24, 64), dice.count(32, 80)
    return {"B": batch, "H": dice.count(*head_counts), "PAGES": pages, "POOL": batch * pages}


def page_table(extents: Extents) -> dict[str, Tensor]:
    table = torch.randperm(extents["POOL"]).view(extents["B"], extents["PAGES"])
    return {"table": table, "lengths": torch.full((extents["B"],), 64 * extents["PAGES"] - 5)}


def images(dice: Dice) -> Extents:
    sides = {name: dice.count(20, 70) for name in "HW"}
    return {"N": dice.count(16, 64), **sides, "C": dice.extent(128, 512), "K": dice.extent(128, 512)}


def experts(dice: Dice) -> Extents:
    return {"T": dice.extent(1024, 4096), "D": dice.extent(1024, 2048), "F": dice.extent(512, 1024), "E": 32}


BF16 = {"T": "bf16"}
logits = partial(matrix, rows="B", columns="V", widths=(32000, 260000))

CASES = [
    *(Case(file, product, "M*N*K") for file in ("gemm", "gemm_sm90", "gemm_bias_gelu")),
    *(Case(file, product, "M*N*K", "8 bits") for file in ("gemm_types", "gemm_sm90_fp8", "matmul_fp8_block")),
    *(Case(f"matmul{form}", product, "M*N*K", constants=BF16) for form in ("", "_nn", "_tn", "_tt", "_bias")),
    Case("gemm_f32", product, "M*N*K", "f32"),
    Case("gemm_sm90_split", deep_product, "M*N*K"),
    Case("matmul_batched", batched_product, "L*M*N*K", constants=BF16),
    Case("matmul_swiglu", product, "2*M*N*K", constants=BF16),
    Case("matmul_mx", product, "M*N*K", constants={"T": "e4m3"}),  # Hopper widens them to bf16
    Case("matmul_mxfp4", few_rows),
    Case("matmul_nvfp4", few_rows),
    Case("gemm_int4", grouped_weights),
    Case("grouped_gemm", grouped_product, "M*N*K", indices=group_ends),
    Case("conv2d", images, "N*H*W*C*K*9"),
    Case("moe", experts, "T*D*F*3*8", kernel="moe"),
    *(Case(file, heads, "H*S*T*2*128") for file in ("attention", "attention_sm90")),
    Case("attention_plain", batched_heads, "B*H*S*T*2*D"),
    Case("attention_training", batched_heads, "B*H*S*T*2*D", kernel="attend"),
    Case("attention_training", batched_heads, "B*H*S*T*5*D", kernel="attend_backward"),
    Case("gated_linear_attention", sequences),
    Case("decode_attention", partial(paged, head_counts=(2, 8)), indices=page_table),
    Case("mla_decode", partial(paged, head_counts=(16, 128)), "B*H*PAGES*64*(576+512)", indices=page_table),
    *(Case(file, vector) for file in ("vector_add", "dropout", "cumsum")),
    *(Case(file, matrix) for file in ("tiled_copy", "transpose", "column_sum", "linear_recurrence")),
    *(Case(file, matrix) for file in ("softmax", "rms_norm", "layer_norm", "layer_norm_backward")),
    Case("cross_entropy", partial(matrix, columns="V", widths=(1000, 260000))),
    Case("sort", partial(matrix, widths=(64, 2040))),
    Case("top_k", partial(matrix, widths=(256, 130000)), constants={"K": 8}),
    Case("sample", logits, kernel="sample_top_k"),
    Case("sample", logits, kernel="sample_top_p"),
    Case("one_warp_mma", lambda dice: {}),
]
