"""Attention over whole sequences, and one step of decoding over a paged cache."""

import math
from functools import partial

import torch
from problem import Problem, Row, calling, copy_peer, empty, normal, shape_name, uniform
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

TOKENS, WIDTH = 16384, 2048  # batch * length and heads * D, in every row
BACKENDS = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}
DECODE = {"D": 128, "G": 8, "PAGE": 64}
KV_HEADS = 8


def ends_and_middle(count: int) -> list[int]:
    return sorted({0, count // 2, count - 1})


def exact(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    scores = q.double() @ k.double().mT / math.sqrt(q.shape[-1])
    if causal:
        scores.masked_fill_(torch.ones_like(scores, dtype=torch.bool).triu_(1), -math.inf)
    return scores.softmax(-1) @ v.double()


def prefill(batch: int, heads: int, length: int, d: int, causal: bool, peers: tuple[str, ...]) -> Problem:
    def pytorch(backend: SDPBackend) -> Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(*batched, is_causal=causal)

    batched = [normal(batch, heads, length, d) for _ in range(3)]
    q, k, v = (it.flatten(0, 1) for it in batched)
    o, sample = torch.empty_like(q), ends_and_middle(len(q))
    return Problem(
        calling(q, k, v, o, d**-0.5),
        (o,),
        torch.stack([exact(q[head], k[head], v[head], causal) for head in sample]),
        {name: partial(pytorch, BACKENDS[name]) for name in peers},
        flops=(2 if causal else 4) * q.numel() * length,
        sample=sample,
    )


def decode(batch: int, shortest: int, longest: int) -> Problem:
    """PyTorch gets the same cache with its pages already gathered."""
    d, group, page = DECODE["D"], DECODE["G"], DECODE["PAGE"]
    pages = batch * math.ceil(longest / page)
    q, o = normal(batch, KV_HEADS, group, d), empty(batch, KV_HEADS, group, d)
    k, v = (normal(pages, KV_HEADS, page, d) for _ in range(2))
    table = torch.randperm(pages, device=q.device).view(batch, -1)
    lengths = uniform(batch, low=shortest, high=longest + 1, dtype=torch.int32)
    dense_k, dense_v = (it[table].transpose(1, 2).flatten(2, 3) for it in (k, v))
    mask = torch.arange(dense_k.shape[2], device=q.device) < lengths.view(-1, 1, 1, 1)
    dense = partial(scaled_dot_product_attention, q, dense_k, dense_v, None if mask.all() else mask)
    reference = [exact(q[i], dense_k[i, :, :end], dense_v[i, :, :end]) for i, end in enumerate(lengths.tolist())]
    bytes_moved = 2 * int(lengths.sum()) * KV_HEADS * d * k.itemsize + q.nbytes + o.nbytes
    return Problem(
        calling(q, k, v, table.int(), lengths, o, d**-0.5),
        (o,),
        torch.stack(reference),
        {**copy_peer(bytes_moved), "unpaged": dense},
        bytes_moved=bytes_moved,
    )


def prefill_rows(*peers: str) -> list[Row]:
    return [
        Row(
            f"d{d}-{'causal' if causal else 'full'}-{length // 1024}k",
            partial(prefill, TOKENS // length, WIDTH // d, length, d, causal, peers),
            {"D": d, "CAUSAL": int(causal)},
        )
        for d in (128, 64)
        for causal in (False, True)
        for length in (1024, 2048, 4096, 8192, 16384)
    ]


SUITES = {
    "attention": prefill_rows("flash"),
    "attention_sm90": prefill_rows("cuDNN", "flash"),
    "decode": [
        Row(
            shape_name(batch, longest) + "-uneven" * (shortest < longest),
            partial(decode, batch, shortest, longest),
            DECODE,
        )
        for batch, shortest, longest in [(64, 4096, 4096), (128, 1, 4096), (8, 32768, 32768)]
    ],
}
