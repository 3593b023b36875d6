"""Gives the case for a seed.

A generator is a class that writes one kernel's text. Each class extends the one before: Expressions, Statements,
Products, Pipes (in roles.py) and Generator, which writes kernels of any statements; then BlockParts and Blocked, which
write the forms that the scheduler rewrites. The files that are imported here vary those last two kinds, except
vectors.py, which stands alone.

Failures are reported by seed. Adding, dropping or reordering a random draw changes the kernel of every seed that
reaches it.
"""

from random import Random

from blocked import Blocked
from case import Case
from elements import Invalid
from generator import Generator
from jumps import JumpingBlocks, JumpingStatements
from microscale import microscale_kernel
from reference import expected_outputs
from scaled import ScaledBlocks, ScaledStatements
from schedules import random_schedule
from shapes import ShapedBlocks, ShapedStatements
from tensor_memory import tensor_memory_kernel
from vectors import vector_kernel

PARAMETER_LIMIT = 48
SCALED_SHARE = 0.1
JUMPING_SHARE = 0.12
SHAPED_SHARE = 0.1
SEEDS_PER_VECTOR_CASE = 17


def generators(random):
    """The classes that write kernels in blocks, and those of any statements."""
    if random.random() < JUMPING_SHARE:
        return JumpingBlocks, JumpingStatements
    pairs = (ScaledBlocks, ScaledStatements), (ShapedBlocks, ShapedStatements), (Blocked, Generator)
    return random.choices(pairs, (SCALED_SHARE, SHAPED_SHARE, 1 - SCALED_SHARE - SHAPED_SHARE))[0]


def scheduled_case(random, highest_target):
    """A case that leaves choices to the scheduler, and pins some of them."""
    target = random.choice([each for each in (75, 80, 86, 89, *[90] * 12) if each <= highest_target])
    blocked, generator = generators(random)
    text = blocked(random, target).kernel() if random.random() < 0.6 else generator(random, target).plain_kernel()
    case = on_small_gpu(random, text)
    return case.scheduled(random_schedule(random, case))


def on_small_gpu(random, text):
    return Case(text.replace("\n", f"\n// multiprocessors: {random.choice((1, 2, 2, 3, 4, 4))}\n", 1))


def tensor_memory_case(random, _):
    text, knobs = tensor_memory_kernel(random)
    case = on_small_gpu(random, text)
    if not knobs:
        return case
    return case.scheduled((random_schedule(random, case) if random.random() < 0.35 else {}) | knobs)


def microscale_case(random, _):
    text, is_open = microscale_kernel(random)
    case = on_small_gpu(random, text)
    return case.scheduled(random_schedule(random, case) if random.random() < 0.5 else {}) if is_open else case


def vector_case(random, highest_target):
    arch = "sm_90a" if highest_target >= 90 and random.random() < 0.7 else f"sm_{min(highest_target, 80)}"
    case = on_small_gpu(random, vector_kernel(random, arch))
    return case.scheduled(random_schedule(random, case) if random.random() < 0.5 else {})


def written_case(random, highest_target):
    """A case that pins its threads, and may have roles and clusters of its own."""
    target = random.choice([each for each in (75, 80, 80, 86, 89, 90, 90, 90) if each <= highest_target])
    return Case(generators(random)[1](random, target).kernel())


def generate(seed, highest_target=90, only_scheduled=False, arch=None):
    """A case and its expected outputs."""
    random = Random(seed)
    make = scheduled_case if only_scheduled or seed % 3 == 0 else written_case
    make = vector_case if seed % SEEDS_PER_VECTOR_CASE == 0 else make
    make = {"sm_100a": tensor_memory_case, "sm_120a": microscale_case, None: make}[arch]
    while True:
        case = make(random, highest_target)
        if len(case.parameters) > PARAMETER_LIMIT:
            continue
        try:
            expected = expected_outputs(case)
        except Invalid:
            continue
        if any(not tile.unsure.all() for tile in expected.values()):
            return case, expected
