"""Random kernels. Each block writes only its own tile of an output, or adds to one atomically, so there are no races."""

import itertools
from contextlib import contextmanager
from math import prod
from random import Random

import pins
from case import Case, listed
from elements import BOOL, TYPES, Invalid
from expressions import Expressions, Place
from pins import group
from reference import expected_outputs

PARAMETER_LIMIT, SHARED_BYTES = 48, 40 << 10


class Generator(Expressions):
    def __init__(self, random, target):
        super().__init__(random)
        self.target, self.lines, self.depth, self.shared_bytes = target, [], 1, 0
        self.grid = random.choice([(1, 1), (1, 1), (2, 1), (3, 1), (2, 2)])
        self.pin_share = random.choice((0, 0, 0.15, 0.5))

    def say(self, line):
        self.lines.append("    " * self.depth + line)

    @contextmanager
    def block(self, head, closing="}"):
        """Most of what it declares is written out before it ends, so that it counts."""
        if head:
            self.say(head + " {")
        self.depth += 1
        places, indices = len(self.places), len(self.indices)
        yield
        self.write_out(self.places[places:])
        del self.places[places:], self.indices[indices:]
        self.depth -= 1
        self.say(closing)

    def write_out(self, places):
        for place in places:
            if place.space != "global" and (place is places[-1] or self.chance(0.6)):
                self.copy(place, self.output(place.type, place.shape))

    def output(self, type, shape):
        """This block's tile of a new output."""
        if len(shape) > 1 and self.chance(0.7):
            coordinates, counts = ["block.x", "block.y"], self.grid
        else:
            coordinates, counts = [f"(block.x+{self.grid[0]}*block.y)"], [prod(self.grid)]
        extents = [
            n * count - self.random.choice((0, self.random.randrange(-(-n // 2))))
            for n, count in itertools.zip_longest(shape, counts, fillvalue=1)
        ]
        tensor = self.tensor(type, extents, "inout ")
        coordinates += [0] * (len(shape) - len(coordinates))
        return tensor.seen(f"tile({tensor.text}, {group(shape)}, {group(coordinates)})", shape)

    def pin(self, space, type, shape):
        if not self.chance(self.pin_share):
            return ""
        if space == "shared":
            return f" @ {pins.shared_layout(self.random, type, shape)}"
        layout = pins.register_layout(self.random, shape, self.threads)
        return f" @ {layout}" if layout else ""

    def copy(self, source, target):
        spaces, pin = (source.space, target.space), ""
        if spaces != ("register", "register") and self.chance(self.pin_share / 2):
            pin = f" with {pins.copy_pin(self.random, target.type, target.shape, spaces, self.threads, self.target)}"
        self.say(f"copy({source.text}, {target.text}){pin};")

    def take_shared(self, type, shape, stages=1):
        size = stages * prod(shape) * type.bits // 8
        fits = self.shared_bytes + size <= SHARED_BYTES
        self.shared_bytes += size * fits
        return fits

    def declare(self, space, source, stages=1, pin=None):
        """A variable that starts as a copy of `source`."""
        type, shape = source.type, source.shape
        if space == "shared" and not self.take_shared(type, shape, stages):
            space = "register"
        place = Place(self.name("t" if space == "shared" else "r"), type, shape, space, is_writable=True)
        pin = self.pin(space, type, shape) if pin is None else pin
        head = f"{'shared' if space == 'shared' else 'reg'} {place.text}: {type}[{listed(shape)}]{pin}"
        if self.chance(0.5):
            self.say(f"{head} = {source.text};")
        else:
            self.say(f"{head};")
            self.copy(source, place)
        return place

    def some_tile(self):
        """A type and a shape, often those of a variable."""
        known = self.random.choice(self.places) if self.places and self.chance(0.75) else None
        if not known:
            return self.any_type(), self.any_shape()
        return known.type if self.chance(0.7) else self.any_type(), known.shape

    # ---- Statements

    def variable(self):
        type, shape = self.some_tile()
        source = self.view(type, shape) if self.chance(0.6) else Place(self.value(type, shape), type, shape, "register")
        self.places.append(self.declare(self.random.choice(("shared", "register")), source))

    def let(self):
        (type, shape), name = self.some_tile(), self.name("v")
        self.say(f"let {name}{self.pin('register', type, shape)} = load({self.value(type, shape)});")
        self.places.append(Place(name, type, shape, "register"))

    def let_index(self):
        name = self.name("i")
        self.say(f"let {name} = s64({self.scalar(TYPES[self.random.choice(('s32', 's8', 'u16', 's64'))])}) % 11 - 3;")
        self.indices.append(name)

    def counter(self):
        """A scalar that changes."""
        name, index = self.name("c"), self.name("i")
        self.say(f"reg {name}: s64 = {self.index(4)};")
        with self.loop():
            self.say(f"{name} = ({name} * 3 + {self.indices[-1]}) % 7;")
            self.say(f"let {index} = {name};")
            self.indices.append(index)
            self.statements(1)

    def own_output(self):
        name, place = self.name("g"), self.output(*self.some_tile())
        self.say(f"let {name} = {place.text};")
        self.places.append(place.seen(name, place.shape))
        self.assignment(self.places[-1])

    def assignment(self, place=None):
        writable = [each for each in self.places if each.is_writable]
        if not writable:
            return self.variable()
        target = self.part(place or self.random.choice(writable))
        type, shape = target.type, target.shape
        if self.chance(0.4):
            return self.copy(self.view(type, shape), target)
        operator = self.random.choice([""] * 2 + ["+", "+", "-"] * type.has_arithmetic + ["^"] * (not type.is_float))
        value = self.value(type, shape) if self.chance(0.8) else self.operand(type, shape, 1)
        self.say(f"{target.text} {operator}= {value};")

    def atomic(self):
        name = self.random.choice(("add", "add", "add", "min", "max", "and", "or", "xor"))
        floats = {"add": "f32 f64 f16 bf16", "min": "f32 f64", "max": "f32 f64"}.get(name, "")
        type = TYPES[self.random.choice(f"s32 u32 u64 s64 {floats}".split())]
        shape = self.some_tile()[1]
        value = self.value(type, shape, 1) if type.is_integer else self.input_window(type, shape, "whole").text
        bins = self.with_extent(shape, 0)
        if self.chance(0.5) or not self.take_shared(type, bins):
            whole = self.tensor(type, self.near(bins), "inout ", "whole")
        else:
            whole = self.declare("shared", self.input_window(type, bins, "whole"))
            if whole.space != "shared":
                return
        if self.chance(0.4):
            rows = listed([self.index_tile(shape[0], bins[0])] + ["_"] * (len(shape) - 1))
            self.say(f"atomic_{name}({self.window(whole, bins).text}[{rows}], {value});")
        elif whole.space == "shared":
            old = self.name("v")
            self.say(f"let {old} = atomic_{name}({self.window(whole, shape).text}, {value});")
            self.places.append(Place(old, type, shape, "register"))
        else:
            self.say(f"atomic_{name}({self.window(whole, shape).text}, {value});")
        self.places += [whole] * (whole.space == "shared")

    def bounds(self):
        return f"{self.random.choice(('0', '0', self.index(2)))}..{self.random.choice(('2', '3', '5', f'({self.index(4)}+1)'))}"

    @contextmanager
    def loop(self, bounds=None, attribute=None):
        name = self.name("i")
        if bounds is None and self.chance(0.15):
            bounds, attribute = "0..2", " unroll"
        if attribute is None:
            attribute = self.pick({"": 5, " step(2)": 1, f" step({self.index(2)}%2+1)": 0.3})
        with self.block(f"for {name} in {bounds or self.bounds()}{attribute}"):
            self.indices.append(name)
            yield name

    def plain_loop(self):
        with self.loop():
            self.statements(self.random.randint(0, 2))
            self.assignment()

    def streamed(self, type, shape, turn, data=None):
        """Tile number `turn` of a new input."""
        is_transposed = len(shape) == 2 and self.chance(0.2)
        shape = shape[::-1] if is_transposed else shape
        mode = 0 if is_transposed else len(shape) - 1
        extents = list(self.near(shape))
        extents[mode] = shape[mode] * self.random.randint(2, 5) - self.random.choice(
            (0, self.random.randrange(shape[mode]))
        )
        coordinates = [
            turn if i == mode else self.index(-(-whole // n)) for i, (whole, n) in enumerate(zip(extents, shape))
        ]
        tensor = self.tensor(type, extents, data=data)
        text = f"tile({tensor.text}, {group(shape)}, {group(coordinates)})"
        return tensor.seen(f"transpose({text})", shape[::-1]) if is_transposed else tensor.seen(text, shape)

    def staged_loop(self):
        total, stages = self.accumulator(*self.some_tile()), self.random.randint(2, 4)
        with self.loop(self.bounds(), f" stages({stages})") as turn:
            stage = self.declare("shared", self.streamed(total.type, total.shape, turn), stages)
            self.absorb(total, stage)
            self.places.append(stage.seen(stage.text, stage.shape))
            self.places[-1].is_writable = False
            self.statements(self.random.randint(0, 1))

    def accumulator(self, type, shape, pin=None):
        self.places.append(self.declare("register", Place(self.literal(type), type, shape, "register"), pin=pin))
        return self.places[-1]

    def absorb(self, total, tile):
        operator = "+" if total.type.has_arithmetic else "" if total.type.is_float else "^"
        self.say(f"{total.text} {operator}= {tile.text};")

    def branch(self):
        has_else = self.chance(0.4)
        condition = self.pick({f"{self.index(3)} {self.random.choice(('<', '!=', '>='))} {self.index(3)}": 3, "": 1})
        with self.block(f"if {condition or self.scalar(BOOL)}", "} else {" if has_else else "}"):
            self.statements(self.random.randint(0, 1))
            self.assignment()
        if has_else:
            with self.block(None):
                self.assignment()

    def choose_product(self):
        """An mma with its extents, and its pin if it has one."""
        while True:
            product = pins.product(self.random, self.threads, self.target)
            m, n, k = (least * self.random.randint(1, 3 if least > 4 else 8) for least in product.tile)
            pin = (
                self.random.choice((product.atom, product.tiled, product.tiled))
                if self.chance(2 * self.pin_share)
                else None
            )
            if not pin and self.chance(0.15):
                m, n, k = (self.random.randint(1, extent) for extent in (m, n, k))
            if m * n <= 48 * self.threads and max(m, n) * k * product.types[0].bits <= 1024 * self.threads:
                return product, (m, n, k), pin

    def sum_of(self, product, shape, pin):
        is_pinned = pin == product.tiled and self.chance(0.6)
        return self.accumulator(product.types[2], shape, f" @ {pin}.C" if is_pinned else "")

    def mma(self):
        product, (m, n, k), pin = self.choose_product()
        total, stages = self.sum_of(product, (m, n), pin), self.random.choice((1, 2, 3, 4))

        def multiply(turn):
            operands = []
            for type, rows in zip(product.types, (m, n)):
                source = self.streamed(type, (rows, k), turn, "whole" if type.is_float else None)
                form = self.pick({"shared": 6, "transposed": 2, "global": 1, "register": 1, "computed": 1, "any": 1.5})
                if form == "transposed":
                    kept = self.declare("shared", source.seen(f"transpose({source.text})", (k, rows)), stages)
                    operands.append(f"transpose({kept.text})")
                elif form == "any":
                    operands.append(self.rearranged(self.declare("shared", source, stages)).text)
                elif form == "computed":
                    operands.append(
                        f"{type}({self.window(total, (rows, k)).text} > 0)"
                        if self.chance(0.5)
                        else self.value(type, (rows, k), 1)
                    )
                else:
                    operands.append(source.text if form == "global" else self.declare(form, source, stages).text)
            self.say(f"mma({total.text}, {', '.join(operands)}){f' with {pin}' if pin else ''};")

        if self.chance(0.3):
            return multiply("0")
        with self.loop(self.bounds(), f" stages({stages})" * (stages > 1)) as turn:
            multiply(turn)
            self.statements(self.random.choice((0, 0, 1)))

    def statements(self, count):
        for _ in range(count):
            nests = self.depth < 3
            self.pick({
                self.variable: 5, self.let: 3, self.let_index: 1, self.assignment: 4, self.own_output: 1, self.atomic: 1,
                self.plain_loop: 1.5 * nests, self.staged_loop: nests, self.branch: 1.5 * nests, self.counter: 0.3 * nests,
                self.mma: 2.5 * nests,
            })()  # fmt: skip

    # ---- Pipes

    def pipe(self, tiles):
        """Returns its name, its stages and its fields."""
        stages = self.random.randint(1, 4)
        if not all(self.take_shared(*tile, stages) for tile in tiles):
            stages = 1
        name, fields = self.name("p"), [Place(self.name("q"), *tile, "shared") for tile in tiles]
        declarations = (f"{f.text}: {f.type}[{listed(f.shape)}]{self.pin('shared', f.type, f.shape)};" for f in fields)
        self.say(f"pipe {name}[{stages}] {{ {' '.join(declarations)} }}")
        return name, stages, fields

    def put(self, pipe, fields, turn):
        with self.block(f"put {pipe}"):
            for field in fields:
                source = self.streamed(field.type, field.shape, turn, "whole" if field.type.is_float else None)
                self.copy(source if self.chance(0.8) else self.view(field.type, field.shape), field)

    def take(self, pipe, fields, use):
        with self.block(f"take {pipe}"):
            use()
            self.places += fields
            self.statements(self.random.choice((0, 0, 1)))

    def pipeline(self, role_warps):
        """Without roles, the block fills some stages ahead and then takes and puts in turn."""
        self.threads = 32 * role_warps[-1] if role_warps else self.threads
        product, (m, n, k), pin = self.choose_product()
        is_product = self.chance(0.5)
        tiles = (
            list(zip(product.types, [(m, k), (n, k)]))
            if is_product
            else [self.some_tile() for _ in range(self.random.randint(1, 2))]
        )
        pipe, stages, fields = self.pipe(tiles)
        count = self.random.choice(("1", "3", "6", f"({self.index(5)}%5+1)"))

        def consumer():
            if is_product:
                total = self.sum_of(product, (m, n), pin)
                return lambda: self.say(
                    f"mma({total.text}, {fields[0].text}, {fields[1].text}){f' with {pin}' if pin else ''};"
                )
            total = self.accumulator(*tiles[0])
            return lambda: self.absorb(total, fields[0])

        if not role_warps:
            use, ahead = consumer(), self.random.randrange(stages)
            with self.loop(f"0..({count}+{ahead})", "") as turn:
                with self.block(f"if {turn} < {count}"):
                    self.put(pipe, fields, turn)
                with self.block(f"if {turn} >= {ahead}"):
                    self.take(pipe, fields, use)
            return
        self.write_out(self.places)
        self.places = [each.seen(each.text, each.shape) for each in self.places if each.space == "shared"]
        for place in self.places:
            place.is_writable = False
        alternate = len(role_warps) > 2 and self.chance(0.5)
        warpgroups = role_warps in ([4, 4], [4, 4, 4], [2, 1, 1], [4, 2, 2])
        has_registers = self.target >= 90 and warpgroups and self.chance(2 * self.pin_share)
        for number, warps in enumerate(role_warps):
            self.threads = 32 * warps
            registers = f" regs({208 if sum(role_warps[:number]) >= 4 else 56})" * has_registers
            with self.block(f"role {self.name('w')} warps({warps}){registers}"):
                use = consumer() if number else None
                with self.loop(f"0..{count}", "") as turn:
                    if not number:
                        self.put(pipe, fields, turn)
                    elif alternate:
                        with self.block(f"if {turn} % 2 == {number - 1}", "} else {"):
                            self.take(pipe, fields, use)
                        with self.block(None):
                            self.say(f"skip {pipe};")
                    else:
                        self.take(pipe, fields, use)

    def kernel(self):
        random = self.random
        role_warps = []
        if self.chance(0.15):
            role_warps = [random.choice((1, 1, 2, 4))] + [random.choice((1, 2, 4, 4))] * random.randint(1, 2)
        threads = 32 * (sum(role_warps) or random.choice((1, 1, 2, 2, 3, 4, 4, 4, 6, 8, 8, 16)))
        self.threads = 32 * min(role_warps) if role_warps else threads
        for _ in range(random.randint(0, 2)):
            name, index = self.name("n"), self.name("i")
            self.parameters.append(f"{name}: {random.choice(('s32', 's64', 's8'))},  // value={random.randint(-3, 6)}")
            self.say(f"let {index} = s64({name});")
            self.indices.append(index)
        self.statements(random.randint(0, 1) if role_warps else random.randint(1, 5))
        if role_warps or self.chance(0.1):
            self.pipeline(role_warps)
        if not role_warps:
            self.write_out(self.places)
        has_cluster = self.target >= 90 and self.grid[0] == 2 and self.chance(0.3)
        return "\n".join([
            f"// arch: sm_{self.target}{'a' * (self.target == 90)}",
            "kernel k(",
            *(f"    {parameter}" for parameter in self.parameters),
            f") grid({self.grid[0]}, {self.grid[1]}) threads({threads}){' cluster(2)' * has_cluster} {{",
            *self.lines,
            "}\n",
        ])  # fmt: skip


def generate(seed, highest_target=90):
    """A case and its expected outputs."""
    random = Random(seed)
    while True:
        target = random.choice([each for each in (75, 80, 80, 86, 89, 90, 90, 90) if each <= highest_target])
        case = Case(Generator(random, target).kernel())
        if len(case.parameters) > PARAMETER_LIMIT:
            continue
        try:
            expected = expected_outputs(case)
        except Invalid:
            continue
        if any(not tile.unsure.all() for tile in expected.values()):
            return case, expected
