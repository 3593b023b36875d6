"""Textbook attention."""

import math
from functools import partial
from random import Random

import torch
from attention import BACKENDS
from problem import Problem, Row, calling, normal
from suite import Suite, log_uniform, row_of, sample_rows
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

HEAD_SIZES = (64, 80, 96, 128, 256)
HEADS = ((8, 8), (12, 12), (16, 16), (32, 32), (16, 4), (32, 8), (32, 4), (8, 1))  # of queries, and of keys
LENGTHS, TOKENS = (197, 16384), (4096, 32768)


def attention(causal: bool, batch: int, heads: int, groups: int, length: int, d: int) -> Problem:
    def pytorch(backend: SDPBackend) -> Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=groups < heads)

    q, k, v = (normal(batch, count, length, d) for count in (heads, groups, groups))
    o = torch.empty_like(q)
    b, h, i = sample = sample_rows(o)
    g = h // (heads // groups)
    scores = (k[b, g].float() @ q[sample].float()[..., None])[..., 0] * d**-0.5
    if causal:
        scores.masked_fill_(torch.arange(length, device=q.device) > i[:, None], -math.inf)
    reference = (scores.softmax(-1)[:, None] @ v[b, g].float())[:, 0]
    peers = {name: partial(pytorch, backend) for name, backend in BACKENDS.items()}
    flops = (2 if causal else 4) * q.numel() * length
    return Problem(calling(q, k, v, o, d**-0.5), (o,), reference, peers, flops, sample=sample)


def draw(random: Random, number: int) -> Row:
    """Head sizes and masks take turns. Half of the lengths are multiples of 256, as those of most models are."""
    d, causal = HEAD_SIZES[number % len(HEAD_SIZES)], number % 2
    length = log_uniform(random, *LENGTHS, random.choice((1, 256)))
    batch = max(1, log_uniform(random, *TOKENS) // length)
    heads, groups = random.choice(HEADS)
    row = row_of(
        partial(attention, bool(causal)), {"D": d, "CAUSAL": causal}, B=batch, H=heads, G=groups, S=length, D=d
    )
    row.name += "-causal" * causal
    return row


SUITES = {"attention": Suite("attention_plain.tl", draw, 24)}
