"""Random expressions and views of a wanted type and shape, over the variables in scope and new parameters."""

from dataclasses import dataclass
from math import prod

import combiners
import library_functions
import pins
import sorting
from case import listed, padded_strides
from elements import BOOL, S64, TYPES, Type
from pins import group, split

EXTENTS = (1, 2, 3, 4, 5, 6, 7, 8, 8, 12, 16, 16, 16, 17, 24, 31, 32, 32, 33, 40, 48, 64, 64, 96, 100, 128)
TYPES_WITH_ZERO = [type for type in TYPES.values() if type.name != "e8m0"]  # that one serves only as a scale
USUAL_TYPES = [*TYPES_WITH_ZERO, *(TYPES[name] for name in 3 * ["f32", "f16", "bf16", "s32"])]
PLAIN_TYPES = [type for type in TYPES_WITH_ZERO if type.name not in ("bool", "tf32")]  # every bit of them counts


class Named(int):
    """An extent that the kernel knows by a name."""

    def __new__(cls, value, name):
        self = super().__new__(cls, value)
        self.name = name
        return self

    def __str__(self):
        return self.name

    def __format__(self, specification):
        return self.name


@dataclass
class Place:
    """A variable, a parameter or a view of one."""

    text: str
    type: Type
    shape: tuple
    space: str  # global, shared or register
    is_writable: bool = False
    is_static: bool = True  # its extents are known at compile time

    def seen(self, text, shape):
        """A view of the same memory, with this text and shape."""
        return Place(text, self.type, tuple(shape), self.space, self.is_writable)

    def transposed(self):
        return self.seen(f"transpose({self.text})", self.shape[::-1])

    def half(self, number):
        shape = (self.shape[0] // 2, *self.shape[1:])
        return self.seen(f"tile({self.text}, {group(shape)}, {group([number] + [0] * (len(shape) - 1))})", shape)


class Expressions:
    def __init__(self, random):
        self.random, self.names, self.parameters = random, 0, []
        self.places, self.indices = [], ["block.x", "block.y"]
        self.misaligned_share = random.choice((0, 0, 0.3, 1))
        self.palette = random.choices(USUAL_TYPES, k=3)
        self.threads = 32

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, weights):
        """One of a dictionary's keys, each as likely as its value says."""
        return self.random.choices(list(weights), list(weights.values()))[0]

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def any_type(self):
        return self.random.choice(self.palette if self.chance(0.8) else USUAL_TYPES)

    @property
    def size_limit(self):
        return min(24 * self.threads, 3072)

    def any_shape(self, rank=None):
        rank = rank or self.pick({1: 2, 2: 7, 3: 2, 4: 0.3})
        while prod(shape := tuple(self.random.choices(EXTENTS, k=rank))) > self.size_limit:
            pass
        return shape

    def with_extent(self, shape, mode):
        """The shape with a new extent in `mode`, within the limit on size."""
        room = self.size_limit * shape[mode] // prod(shape)
        return (
            *shape[:mode],
            self.random.choice([each for each in EXTENTS if each <= max(room, 1)]),
            *shape[mode + 1 :],
        )

    def declared_extent(self, extent):
        return str(extent) if isinstance(extent, Named) or (self.chance(0.25) and extent) else self.name("N")

    def tensor(self, type, shape, role="", data=None, is_aligned=False):
        """Adds a parameter to the kernel. `role` is the words before its name, with their last space."""
        if role.startswith("scratch"):
            name = self.name("O")
            self.parameters.append(f"{role}{name}: {type}[{listed(shape)}],  // shape={listed(shape)}")
            return Place(name, type, tuple(shape), "global", is_writable=True)
        name, is_misaligned = self.name("O" if role else "A"), not is_aligned and self.chance(self.misaligned_share)
        extents = [self.declared_extent(extent) for extent in shape]
        shape = tuple(map(int, shape))
        is_column_major = len(shape) == 2 and not is_aligned and self.chance(0.1)
        layout = f" @ {group(extents)}:(1,{self.name('ld')})" if is_column_major else ""
        alignment, padding, offset = 16, 0, 0
        if is_misaligned:
            alignment, padding = self.random.choice([(1, 0), (1, 1), (4, 0), (8, 0), (16, 1), (16, 0)])
            offset = self.random.choice((0, 1, 1, 2, 3, 4)) * -(-type.bits // 8)
        strides = padded_strides(type, shape, is_column_major, alignment, padding)
        data = data or ("rich" if self.chance(0.2 if type.is_float else 0.6) else "whole")
        self.parameters.append(
            f"{role}{name}: {type}[{listed(extents)}]{layout},  "
            f"// shape={listed(shape)} strides={listed(strides)} offset={offset} data={data}"
        )
        return Place(name, type, tuple(shape), "global", bool(role), is_static=False)

    def near(self, shape):
        """A shape that holds a few tiles, the last of them often partial."""
        scales = [self.random.choice((1, 1, 2, 3) if mode < 2 else (1,)) for mode in range(len(shape))]
        return tuple(n * scale - self.random.choice((0, self.random.randrange(n))) for n, scale in zip(shape, scales))

    def literal(self, type):
        if type == BOOL:
            return self.random.choice(("true", "false"))
        if type.is_float:
            value = self.random.choice((0, 1, 2, -1, 3, -2, 0.5))
            return str(value if type.name != "e8m0" or value in (2, 0.5) else 1)  # e8m0 has only powers of two
        return str(self.random.randint(max(type.lowest, -5), min(type.highest, 7)))

    def index(self, count):
        """An s64 that is mostly from 0 to count - 1, without spaces at its top level."""
        variable, constant = self.random.choice(self.indices[-4:]), self.random.randrange(max(count, 1))
        return self.pick({
            str(constant): 3,
            variable: 0.7,
            f"({variable}%{max(count, 1)})": 3,
            f"(({variable}*{self.random.randint(-3, 5)}+{constant})%{max(count, 1)})": 2,
            f"({variable}%{count + 2}-1)": 0.7,
        })  # fmt: skip

    def condition(self):
        """A scalar of type bool."""
        if self.chance(0.25):
            return self.scalar(BOOL)
        if self.chance(0.2):
            return f"({self.condition()}) {self.random.choice(('&&', '||'))} ({self.condition()})"
        return f"{self.index(3)} {self.random.choice(('<', '!=', '>='))} {self.index(3)}"

    # ---- Views

    def window(self, place, shape):
        """A view of `place`, which has the same rank, with the given shape."""
        if place.is_static and place.shape == shape and self.chance(0.9):
            return place
        text, extents = place.text, place.shape
        if place.space == "global" and self.chance(0.1):
            text = f"vectored({text})"
        if self.chance(0.2):
            bounds = [f"{self.index(n // 3 + 1)}..({n}-{self.index(n // 3 + 1)})" for n in extents]
            text += f"[{listed(self.random.choice((bound, '_')) for bound in bounds)}]"
        elif self.chance(0.3):
            starts = [self.index(max(whole - n, 0) + 1) for whole, n in zip(extents, shape)]
            if self.chance(0.4):
                starts = [self.random.choice((f"s32({at})", self.indices[-1])) for at in starts]
            return place.seen(f"{text}[{listed(f'{at}..({at}+{n})' for at, n in zip(starts, shape))}]", shape)
        coordinates = [self.index(-(-whole // n)) for whole, n in zip(extents, shape)]
        return place.seen(f"tile({text}, {group(shape)}, {group(coordinates)})", shape)

    def input_window(self, type, shape, data=None):
        extents = (*self.near(shape)[:-1], 0) if self.chance(0.005) else self.near(shape)
        return self.window(self.tensor(type, extents, data=data), shape)

    def stored(self, type, shape):
        """A window of a variable in scope, or else of a new input."""
        known = [each for each in self.places if each.type == type and len(each.shape) == len(shape)]
        fitting = [each for each in known if each.shape == shape]
        if known and self.chance(0.85):
            return self.window(self.random.choice(fitting if fitting and self.chance(0.8) else known), shape)
        return self.input_window(type, shape)

    def reinterpreted(self, type, shape):
        """A bitcast view. Memory can be joined into wider elements only where it is whole and aligned."""
        known = [
            each for each in self.places
            if each.type in PLAIN_TYPES and len(each.shape) == len(shape) and each.shape[-1] * each.type.bits % type.bits == 0
            and (each.space != "global" or each.type.bits >= type.bits)
        ]  # fmt: skip
        if known and self.chance(0.6):
            source = self.random.choice(known)
        else:
            old, extents = self.random.choice(PLAIN_TYPES), self.near(shape)
            last = -(-extents[-1] * type.bits // old.bits)
            if last > 512:
                return self.stored(type, shape)
            source = self.tensor(old, (*extents[:-1], last), data="rich", is_aligned=old.bits < type.bits)
        extents = (*source.shape[:-1], source.shape[-1] * source.type.bits // type.bits)
        if source.space == "register" and prod(extents) > 2 * self.size_limit:
            return self.stored(type, shape)
        cast = Place(f"bitcast({source.text}, {type})", type, extents, source.space, is_static=source.is_static)
        return self.window(cast, shape)

    def index_tile(self, count, extent):
        """Indices that are mostly below `extent`."""
        if self.chance(0.2):
            return f"(arange({count})^{self.random.choice((1, 4, 16, 32, 33, self.index(extent)))})"
        if self.chance(0.15):  # a view, of a narrow type
            return self.input_window(TYPES[self.random.choice(("s32", "u8", "s4"))], (count,)).text
        if self.chance(0.4):
            return f"((arange({count})*{self.random.randint(-3, 5)}+{self.index(extent)})%{extent + 1})"
        return f"(s64({self.input_window(TYPES[self.random.choice(('s32', 'u8', 's16'))], (count,), 'rich').text})%{extent + 2}-1)"

    def view(self, type, shape, depth=2):
        rank, random = len(shape), self.random
        mode = random.randrange(rank)
        form = "stored" if depth <= 0 else self.pick({
            "stored": 8, "permute": 2 * (rank > 1), "reshape": 1, "compose": 1, "index": rank < 4, "gather": 1,
            "broadcast": 0.5, "window": 1, "bitcast": type in PLAIN_TYPES, "fill": 1, "computed": 0.5,
            "strided": 0.7, "turned": 1, "table": 0.7 * (rank > 1),
        })  # fmt: skip

        def inner(extents):
            return self.view(type, tuple(extents), depth - 1)

        def subscripted(source, item):
            return source.seen(
                f"{source.text}[{listed(item if i == mode else '_' for i in range(len(source.shape)))}]", shape
            )

        if form == "turned":
            return combiners.view(self, type, shape, depth - 1)
        if form == "permute":
            order = [1, 0] if rank == 2 else random.sample(range(rank), rank)
            source = inner(shape[order.index(i)] for i in range(rank))
            return source.seen(
                f"transpose({source.text})" if rank == 2 else f"permute({source.text}, {group(order)})", shape
            )
        if form == "reshape":
            source = inner(split(random, prod(shape), random.randint(1, 3)))
            return source.seen(f"reshape({source.text}, {group(shape)})", shape)
        if form == "strided":  # by a tiler, whose stride may be a run-time value
            leaf, source = f"{shape[mode]}:({self.index(3)}%3+1)", inner(self.with_extent(shape, mode))
            tiler = listed(leaf if i == mode else "_" for i in range(rank))
            return source.seen(f"compose({source.text}, [{tiler}])", shape)
        if form == "compose":
            source = inner(split(random, prod(shape), random.randint(1, 2)))
            return source.seen(f"compose({source.text}, {pins.injective_layout(random, shape, (0, 0, 0, 1))})", shape)
        if form == "index":
            source = inner(self.with_extent((*shape[:mode], 1, *shape[mode:]), mode))
            return subscripted(source, self.index(source.shape[mode]))
        if form == "gather":
            source = inner(self.with_extent(shape, mode))
            return subscripted(source, self.index_tile(shape[mode], source.shape[mode]))
        if form == "table":  # an index tile of rank 2 takes the place of one mode
            mode = random.randrange(rank - 1)
            source = inner(self.with_extent((*shape[:mode], *shape[mode + 1 :]), mode))
            table = self.input_window(TYPES["s16"], shape[mode : mode + 2], "rich")
            return subscripted(source, f"(s64({table.text})%{source.shape[mode] + 1})")
        if form == "broadcast":
            source = inner((*shape[:mode], 1, *shape[mode + 1 :]))
            return source.seen(f"broadcast({source.text}, {group(shape)})", shape)
        if form == "window":
            return self.window(inner(self.with_extent(shape, mode)), shape)
        if form == "bitcast":
            return self.reinterpreted(type, shape)
        if form == "computed":
            return Place(self.value(type, shape, depth - 1), type, shape, "register")
        source = self.stored(type, shape) if form == "stored" else inner(shape)
        if form == "fill" and source.space != "register":
            return source.seen(f"fill({source.text}, {self.literal(type)})", shape)
        return source

    def rearranged(self, place):
        """A view of a matrix with its shape, and other elements at each place."""
        rows, columns = place.shape
        picks = [self.index_tile(extent, extent) for extent in place.shape]
        return place.seen(
            self.random.choice(
                (
                    f"{place.text}[{picks[0]},_]",
                    f"{place.text}[_,{picks[1]}]",
                    f"{place.text}[reshape({picks[0]}, ({rows},1)),reshape({picks[1]}, (1,{columns}))]",
                    f"transpose(reshape({place.text}, ({columns},{rows})))",
                    f"compose({place.text}, {pins.injective_layout(self.random, place.shape, (0, 0, 0, 1))})",
                    self.window(place, place.shape).text,
                )
            ),
            place.shape,
        )

    def part(self, place):
        """A view of `place` that shows no element twice."""
        rank, random = len(place.shape), self.random
        form = self.pick(
            {"whole": 6, "transpose": rank == 2, "reshape": 0.5, "compose": 0.5, "window": 2, "scatter": 1}
        )
        if form == "transpose":
            return self.part(place.transposed())
        if form in ("reshape", "compose"):
            shape = split(random, prod(place.shape), random.randint(1, 3))
            how = group(shape) if form == "reshape" else pins.injective_layout(random, shape)
            return place.seen(f"{form}({place.text}, {how})", shape)
        if form == "window":
            return self.window(place, tuple(random.choice((n, random.randint(1, n), -(-n // 2))) for n in place.shape))
        if form == "scatter":
            count = place.shape[0]
            rows = (
                f"((arange({count})*{random.choice((1, -1, 101))}+{self.index(count)})%{count + random.choice((0, 1))})"
            )
            if self.chance(0.4):  # indices that the compiler cannot see through
                rows = f"(scan_sum(arange({count})*0+1, 0)+{self.index(3)}-2)"
            is_injective = count % 101 and (count + 1) % 101
            return (
                place.seen(f"{place.text}[{listed([rows] + ['_'] * (rank - 1))}]", place.shape)
                if is_injective
                else place
            )
        return place

    # ---- Values

    def scalar(self, type):
        form = self.pick({"index": 2, "element": 2, "reduction": type.has_arithmetic})
        if form == "index":
            return f"{type}({self.random.choice(self.indices)})"
        shape = self.random.choice([each.shape for each in self.places] or [self.any_shape()])
        if form == "element":
            return f"{self.stored(type, shape).text}[{listed(map(self.index, shape))}]"
        return self.combined("reduce", type, self.value(type, shape, 0))

    def combined(self, kind, type, *arguments):
        """A reduction or a scan. A sum or a product of a narrow type is wider, and is cast back."""
        if type == BOOL:
            name = self.random.choice(("and", "or", "xor", "sum"))
        else:
            name = self.random.choice(
                ["sum", "sum", "min", "max"] + ["prod", "and", "or", "xor"] * (type.is_integer and type != S64)
            )
        text = f"{kind}_{name}({listed(arguments)})"
        if name not in ("sum", "prod") or type.bits >= 32:
            return text
        return f"{type}({text} / 3)" if self.chance(0.5) else f"{type}({text})"  # dividing shows the high bits

    def operand(self, type, shape, depth):
        """A value that broadcasts to `shape`."""
        mode = self.random.randrange(len(shape))
        can_reduce = type.has_arithmetic or type == BOOL
        form = self.pick({"full": 5, "literal": 2, "scalar": 1, "thin": 1, "reduction": 2 * can_reduce})
        if form == "thin":
            return self.value(type, (*shape[:mode], 1, *shape[mode + 1 :]), depth)
        if form == "reduction" and self.chance(0.4):
            return combiners.reduced(self, type, self.with_extent(shape, mode), mode, depth)
        if form == "reduction":
            source = self.value(type, shape if self.chance(0.7) else self.with_extent(shape, mode), depth)
            return self.combined("reduce", type, source, mode)
        return (
            self.literal(type)
            if form == "literal"
            else self.scalar(type)
            if form == "scalar"
            else self.value(type, shape, depth)
        )

    def value(self, type, shape, depth=2):
        random, is_number = self.random, type.has_arithmetic
        known = [each.type for each in self.places if each.shape == shape]
        other = random.choice(known) if known and self.chance(0.7) else self.any_type()
        form = "view" if depth <= 0 else self.pick({
            "view": 3, "cast": 3, "where": 1, "coord": 0.5, "arithmetic": 5 * is_number, "unary": is_number,
            "fma": 0.5 * is_number * type.is_float,
            "bits": 2 * (not type.is_float), "division": 1.5 * type.is_integer, "shift": type.is_integer,
            "scan": is_number or type == BOOL, "comparison": 8 * (type == BOOL), "choice": 0.7,
            "quotient": is_number * type.is_float, "root": 0.5 * is_number * type.is_float,
            "literals": 0.7 * is_number, "sorting": 0.4,
            "combined": 1.5 * (is_number or type == BOOL), "library": 1.2 * library_functions.gives(type),
        })  # fmt: skip

        def full(of=type):
            return self.value(of, shape, depth - 1)

        def operand(of=type):
            return self.operand(of, shape, depth - 1)

        if form == "sorting":
            return sorting.call(self, type, shape, depth - 1)
        if form == "combined":
            return combiners.value(self, type, shape, depth - 1)
        if form == "library":
            return library_functions.call(self, type, shape, depth - 1)
        if form == "cast":
            return f"{type}({full(other)})"
        if form == "choice":
            return f"(if {self.condition()} {{ load({full()}) }} else {{ load({full()}) }})"
        if form == "where":
            return f"where({full(BOOL)}, {full()}, {operand()})"
        if form == "coord":
            coordinate = f"coord({group(shape)}, {random.randrange(len(shape))})"
            return f"{type}(({coordinate} - {self.index(9)}) / {random.choice((1, 2, 3, 8, -4))})"
        if form == "arithmetic":
            pair = random.sample([full(), operand()], 2)
            return random.choice(
                ("({} + {})", "({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})")
            ).format(*pair)
        if form == "unary":
            return random.choice(
                [
                    "(-{})",
                    "abs({})",
                    *(("floor({})", "ceil({})", "round({})") if type.is_float else ("(~{})", "popcount({})")),
                ]
            ).format(full())
        if form == "quotient":
            return f"({full()} / {random.choice((3, 41, 0.25)) if self.chance(0.3) else full()})"
        if form == "root":
            return f"sqrt(abs({full()}))"
        if form == "literals":  # a choice of literals takes the type that it meets
            choices = (0.1, -0.3, 2, 0.001) if type.is_float else (self.literal(type), self.literal(type))
            return f"({full()} + where({full(BOOL)}, {listed(random.sample(choices, 2))}))"
        if form == "fma":
            return f"fma({full()}, {operand()}, {operand()})"
        if form == "bits":
            return f"({full()} {random.choice('&|^')} {operand()})"
        if form == "division":
            divisor = f"({full()} | 1)" if self.chance(0.4) else random.randint(1, min(type.highest, 9))
            return f"({full()} {random.choice('/%')} {divisor})"
        if form == "shift":
            is_leftward = type != S64 and self.chance(0.5)
            return f"({full()} {'<<' if is_leftward else '>>'} {full() if self.chance(0.3) else random.randint(0, type.bits)})"
        if form == "scan":
            return self.combined("scan", type, full(), random.randrange(len(shape)))
        if form == "comparison":
            other = other if other.has_arithmetic else S64
            return f"({full(other)} {random.choice(('<', '<=', '>', '>=', '==', '!='))} {operand(other)})"
        return self.view(type, shape, depth + 1 if depth > 0 else int(depth == 0)).text
