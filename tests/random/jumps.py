"""Random kernels whose loops are left early, and whose blocks wait for each other."""

from contextlib import contextmanager

from blocked import Blocked
from elements import BOOL, S32, TYPES
from expressions import Place
from generator import Generator
from pins import group


class Jumps:
    """Mixed into a generator, it adds jumps to its loops and new kinds of statement."""

    def enclosing_heads(self):
        """The first lines of the blocks round the next line, from the inside out."""
        heads, depth = [], self.depth
        for line in reversed(self.lines):
            if line.endswith("{") and not line.startswith("    " * depth):
                heads.append(line)
                depth -= 1
        return heads

    def jump_condition(self):
        """Any block may be the last to arrive, so what that one does must not depend on which it is."""
        if any("last_arrival" in line for line in self.enclosing_heads()):
            return f"{self.indices[-1]} == {self.random.randint(0, 3)}"
        return self.condition()

    def jump(self):
        """Perhaps a jump, under one or two conditions. There is none beside pipes, which it would unbalance."""
        heads = [line.split()[0] for line in self.enclosing_heads()]
        if "role" in heads or any(line.lstrip().startswith("pipe ") for line in self.lines):
            return
        words = {"break": 3, "continue": 2} if {"for", "while"} & set(heads) else {}
        # Only a plain kernel is sure to have no pipe later. After `last_arrival`, what a return skips would depend on
        # which block came last.
        if self.is_plain and not self.outer_depth and not any("last_arrival" in line for line in self.lines):
            words["return"] = 0.3
        if not words:
            return
        with self.block(f"if {self.jump_condition()}"):
            if self.chance(0.7):
                return self.say(f"{self.pick(words)};")
            with self.block(f"if {self.jump_condition()}", "} else {"):
                self.say(f"{self.pick(words)};")
            with self.block(None):
                if self.chance(0.3):
                    self.say(f"{self.pick(words)};")

    @contextmanager
    def loop(self, bounds=None, attributes=""):
        with super().loop(bounds, attributes) as index:
            if "stages" not in attributes and self.chance(0.3):
                self.jump()
            yield index
            if self.chance(0.6):
                self.jump()

    def while_loop(self):
        counter, index = self.name("c"), self.name("i")
        self.say(f"reg {counter} = s64({self.index(3)});")
        with self.block(f"while {counter} < {self.random.randint(2, 5)}"):
            self.say(f"let {index} = {counter};")
            self.say(f"{counter} += 1;")
            self.indices.append(index)
            self.statements(self.random.randint(0, 2))
            self.assignment()

    def search(self):
        """A function that returns a tile from within a loop, and has a default argument."""
        (type, shape), name, value = self.some_tile(), self.name("helper"), self.name("v")
        if not type.has_arithmetic:
            return
        self.functions += [
            f"fn {name}(start, stop, count={self.random.randint(1, 4)}) {{",
            "    reg total = start;",
            f"    for at in 0..count{' unroll' * self.chance(0.3)} {{",
            "        if at > 0 {",
            "            if at == stop {",
            "                return total;",
            "            }",
            "        }",
            "        total += start;",
            "    }",
            "    return start;",
            "}",
        ]
        self.say(f"let {value} = {name}(load({self.value(type, shape)}), {self.index(4)});")
        self.places.append(self.declare("register", Place(value, type, shape, "register")))

    def exchange(self):
        type, shape = self.some_tile()
        first, second = (self.declare(space, self.view(type, shape)) for space in ("register", "shared"))
        self.say(f"({first.text}, {second.text}) = ({second.text}, {first.text});")
        self.places += [first, second]

    def compare_and_swap(self):
        type = TYPES[self.random.choice(("s32", "u32", "s64", "u64"))]
        shape = (1,) if self.chance(0.2) else self.some_tile()[1]
        target, old = self.output(type, shape), self.name("v")
        expected = f"where({self.value(BOOL, shape, 1)}, {target.text}, {self.value(type, shape, 1)})"
        self.say(f"let {old} = atomic_cas({target.text}, {expected}, {self.value(type, shape, 1)});")
        self.places.append(Place(old, type, shape, "register"))

    def locked_update(self):
        """Every block updates one tile, in a way whose order does not matter."""
        type, shape = TYPES[self.random.choice(("s32", "u32", "u8", "s64"))], self.some_tile()[1]
        lock, total = self.tensor(S32, (2,), "scratch zeroed "), self.tensor(type, shape, "inout ")
        term, turn = self.declare("register", self.view(type, shape)), self.name("v")
        if self.chance(0.5):
            wait, next_turn = f"atomic_cas({lock.text}[0], 0, 1) != 0", "0"
        else:
            self.say(f"let {turn} = atomic_add({lock.text}[1], 1);")
            wait, next_turn = f"acquire({lock.text}[0]) < {turn}", f"{turn} + 1"
        with self.block(f"while {wait}"):
            pass
        self.say(f"tile({total.text}, {group(shape)}, {group([0] * len(shape))}) ^= {term.text};")
        self.say(f"release({lock.text}[0], {next_turn});")

    def statements(self, count):
        for _ in range(count):
            nests = self.nesting < 3
            self.pick({
                lambda: super(Jumps, self).statements(1): 8, self.jump: 2, self.while_loop: 2 * nests, self.search: 0.7,
                self.exchange: 0.5, self.compare_and_swap: 0.7, self.locked_update: 0.7 * (not self.outer_depth),
            })()  # fmt: skip


class JumpingStatements(Jumps, Generator):
    pass


class JumpingBlocks(Jumps, Blocked):
    def store_all(self, sums, axes):
        super().store_all(sums, axes)
        if self.fixed_and_seldom(0.2):
            self.locked_update()
