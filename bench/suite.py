"""What a suite of plain kernels is, and the helpers that draw its shapes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from random import Random

import torch
from problem import Problem, Row, shape_name
from torch import Tensor

SAMPLED_ROWS = 256


@dataclass
class Suite:
    """tlc's speed is stated relative to the first of each problem's peers."""

    file: str  # in examples/
    draw: Callable[[Random, int], Row]  # also takes the row's number, so that cases can take turns
    count: int


def log_uniform(random: Random, low: int, high: int, multiple: int = 1) -> int:
    drawn = math.exp(random.uniform(math.log(low), math.log(high)))
    return max(1, round(drawn / multiple)) * multiple


def row_of(build: Callable[..., Problem], constants: Mapping[str, object], **extents: int) -> Row:
    """`build` takes the extents in order."""
    return Row(shape_name(*extents.values()), partial(build, *extents.values()), constants, extents)


def sample_rows(output: Tensor) -> tuple[Tensor, ...]:
    """The first row, the last, and some between, as an index for each mode but the last."""
    leading = output.shape[:-1]
    count = math.prod(leading)
    rows = sorted({0, count - 1, *Random(count).sample(range(count), min(count, SAMPLED_ROWS))})
    modes = ([row // math.prod(leading[mode + 1 :]) % extent for row in rows] for mode, extent in enumerate(leading))
    return tuple(torch.tensor(indices, device=output.device) for indices in modes)
