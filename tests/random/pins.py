"""Random layouts, atoms and tiled operations. None may change a result, and the compiler may refuse any."""

from dataclasses import dataclass
from math import prod

from case import listed
from elements import TYPES

INT8, INT4, FP8 = "s8 u8", "s4 u4", "e4m3 e5m2"

# The name, M, N (0: a choice), K, the types of the inputs and of the sum, the lowest target, the threads
ATOMS = [
    *(("mma.{shape}.{c}.{a}.{b}.{c}", *row, 32) for row in [
        (16, 8, 16, "f16", "f32 f16", 80),
        (16, 8, 8, "f16", "f32 f16", 75),
        (16, 8, 16, "bf16", "f32", 80),
        (16, 8, 8, "bf16", "f32", 80),
        (16, 8, 8, "tf32", "f32", 80),
        (16, 8, 4, "tf32", "f32", 80),
        (8, 8, 4, "f64", "f64", 80),
        *((16, 8, k, "f64", "f64", 90) for k in (4, 8, 16)),
        (16, 8, 32, FP8, "f32 f16", 89),
        (8, 8, 16, INT8, "s32", 75),
        (16, 8, 16, INT8, "s32", 80),
        (16, 8, 32, INT8, "s32", 80),
        (8, 8, 32, INT4, "s32", 75),
        (16, 8, 32, INT4, "s32", 80),
        (16, 8, 64, INT4, "s32", 80),
    ]),
    *(("mma.{shape}.s32.b1.b1.s32.and.popc", m, 8, k, "b1", "s32", 80, 32) for m, k in [(8, 128), (16, 128), (16, 256)]),
    ("mma.{shape}.{order}.{c}.f16.f16.{c}", 8, 8, 4, "f16", "f32 f16", 75, 8),
    ("fma.f32", 1, 1, 1, "f32", "f32", 75, 1),
    ("fma.f64", 1, 1, 1, "f64", "f64", 75, 1),
    ("dp4a.{a.kind}32.{b.kind}32", 1, 1, 4, INT8, "s32", 75, 1),
    *(("wgmma.{shape}.{c}.{a}.{b}", 64, 0, *row, 90, 128) for row in 2 * [
        (16, "f16", "f32 f16"),
        (16, "bf16", "f32"),
        (8, "tf32", "f32"),
        (32, FP8, "f32 f16"),
        (32, INT8, "s32"),
    ]),
]  # fmt: skip


@dataclass
class Product:
    """An mma that fits the threads: its types, its least tile and its pins."""

    types: tuple
    tile: tuple
    atom: str
    tiled: str


def divisors(number):
    return [each for each in range(1, number + 1) if number % each == 0]


def split(random, number, count):
    """`count` factors of `number`."""
    factors = []
    for _ in range(count - 1):
        factors.append(random.choice(divisors(number)))
        number //= factors[-1]
    factors.append(number)
    random.shuffle(factors)
    return factors


def group(items):
    return f"({listed(items)}{',' if len(items) == 1 else ''})"


def layout_text(modes):
    """Each mode is a list of (extent, stride)."""
    return ":".join(group([group([leaf[part] for leaf in mode]) for mode in modes]) for part in (0, 1))


def shuffled_strides(random, extents, paddings=(0,), order=None):
    """Strides that give each coordinate an offset of its own."""
    strides, reach = [0] * len(extents), 1
    for leaf in order or random.sample(range(len(extents)), len(extents)):
        strides[leaf] = reach
        reach = reach * extents[leaf] + random.choice(paddings)
    return strides


def injective_layout(random, shape, paddings=(0,)):
    modes = [split(random, extent, random.choice((1, 1, 2))) for extent in shape]
    leaves = [leaf for mode in modes for leaf in mode]
    is_row_major = len(leaves) == len(shape) and random.random() < 0.6
    strides = iter(shuffled_strides(random, leaves, paddings, range(len(leaves))[::-1] if is_row_major else None))
    return layout_text([[(leaf, next(strides)) for leaf in mode] for mode in modes])


def shared_layout(random, type, shape):
    vector = max(128 // type.bits, 1)
    layout = injective_layout(random, shape, random.choice([(0,), (0, vector), (0, 0, 1, 2, 3)]))
    if random.random() < 0.5:
        return layout
    bits = random.randint(1, 3)
    base, distance = random.choice([(vector.bit_length() - 1, 3), (random.randint(0, 4), random.randint(bits, 4))])
    return f"compose(swizzle({bits},{base},{random.choice((distance, distance, -distance))}), {layout})"


def register_layout(random, shape, threads):
    leaves, place = [], 1
    for extent in shape:
        for factor in split(random, extent, 3):
            leaves += [(factor, place)] * (factor > 1)
            place *= factor
    leaves += [(2, 0)] * (random.random() < 0.2)  # some elements are held twice
    random.shuffle(leaves)
    by_thread, by_value, must_divide = [], [], random.random() < 0.7
    for leaf in leaves:
        count = leaf[0] * prod(extent for extent, _ in by_thread)
        (by_thread if (threads % count == 0 if must_divide else count <= threads) else by_value).append(leaf)
    if prod(extent for extent, _ in by_value) > 96:
        return None
    return layout_text([by_thread or [(1, 0)], by_value or [(1, 0)]])


def copy_pin(random, type, shape, spaces, threads, target):
    atoms = ["auto", "auto", f"vector.b{random.choice([bits for bits in (8, 16, 32, 64, 128) if bits >= type.bits])}"]
    matrices = f"x{random.choice((1, 2, 4))}{random.choice(('', '', '.trans'))}"
    if spaces == ("global", "shared") and target >= 80:
        atoms += [f"cp.async.{each}" for each in ("b32", "b64", "b128", "b128.ca", "b128.cg")]
    if set(spaces) == {"global", "shared"} and target >= 90:
        atoms += ["tma"] * 4
    if spaces == ("shared", "register"):
        atoms += [f"ldmatrix.{matrices}"] * 2
    if spaces == ("register", "shared") and target >= 90:
        atoms += [f"stmatrix.{matrices}"] * 2
    atom = random.choice(atoms)
    if atom != "auto" and (atom == "tma" or "matrix" in atom or random.random() < 0.6):
        return atom
    values = [1] * (len(shape) - 1) + [random.choice([each for each in divisors(shape[-1]) if each <= 16][-3:])]
    counts = []
    for extent, count in zip(shape[::-1], values[::-1]):
        counts.insert(
            0, random.choice([each for each in divisors(extent // count) if each * prod(counts) <= threads][-2:])
        )
    return f"tiled_copy({atom}, {group(counts)}:{group(shuffled_strides(random, counts))}, {group(values)})"


def product(random, threads, target):
    name, m, n, k, inputs, sums, _, width = random.choice(
        [atom for atom in ATOMS if atom[6] <= target and threads % atom[7] == 0]
    )
    a, b, c = (TYPES[random.choice(names.split())] for names in (inputs, inputs, sums))
    n = n or random.choice((8, 16, 24, 32, 48, 64))
    order = ".".join(random.choices(("row", "col"), k=2))
    atom = name.format(shape=f"m{m}n{n}k{k}", a=a, b=b, c=c, order=order)
    along_k = 2 if threads // width % 2 == 0 and random.random() < 0.15 else 1
    counts = [*split(random, threads // width // along_k, 2), along_k]
    arrangement = group(counts) + (f":{group(shuffled_strides(random, counts))}" if random.random() < 0.3 else "")
    tile = tuple(extent * count for extent, count in zip((m, n, k), counts))
    return Product((a, b, c), tile, atom, f"tiled_mma({atom}, {arrangement})")
