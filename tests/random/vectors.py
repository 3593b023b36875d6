"""Writes kernels on vectors of one length. Most are elementwise, and the others only just not, so that device.py can
try whatever the compiler claims of running them in place."""

TYPES_OF_WIDTH = {1: ("u8", "s8", "e4m3"), 2: ("f16", "bf16", "s16"), 4: ("f32", "s32"), 8: ("f64", "s64")}
TILES = (1, 8, 24, 64, 100, 256, 256, 512, 1024, 2048)
NEIGHBOUR_SHARE = 0.08


def operand(random, name, tile, index):
    if random.random() > NEIGHBOUR_SHARE:
        return f"tile({name}, ({tile},), ({index},))"
    return random.choice(
        (f"tile({name}, ({tile},), (({index}+1),))", f"flip(tile({name}, ({tile},), ({index},)), 0)",
         f"{name}[({index}*{tile}+1)..(({index}*{tile}+1)+{tile})]", f"tile({name}, ({tile},), (0,))")
    )  # fmt: skip


def statements(random, inputs, outputs, tile, index):
    lines = []
    for output, type in outputs.items():
        terms = []
        for name in random.sample(list(inputs), random.randint(1, len(inputs))):
            value, kept = operand(random, name, tile, index), f"{name}_{output}".lower()
            space = random.choice((None, None, None, "reg", "shared"))
            lines += [f"{space} {kept}: {inputs[name]}[{tile}] = {value};"] if space else []
            terms.append(f"f32({kept if space else value})")
        total = f" {random.choice('+-*')} ".join(terms)
        store, other = (f"tile({output}, ({tile},), ({index},)) = {type}(abs({total}) + {it});" for it in (1, 2))
        branches = [f"if ({index}%2) == 0 {{", f"    {store}", "} else {", f"    {other}", "}"]
        lines += random.choices(([store], branches, [other, store]), (8, 2, 1))[0]
    return lines


def vector_kernel(random, arch):
    tile, width = random.choice(TILES), random.choice(list(TYPES_OF_WIDTH))
    length = random.randint(1, 9 * tile)
    length += -length % random.choice((1, 1, 16))
    usual_offset = random.choice((0, 0, 0, 8))

    def draw_type():
        return random.choice(TYPES_OF_WIDTH[width if random.random() < 0.8 else random.choice(list(TYPES_OF_WIDTH))])

    inputs = {f"A{number}": draw_type() for number in range(random.randint(1, 3))}
    outputs = {f"O{number}": draw_type() for number in range(random.choice((1, 1, 2)))}
    parameters = [
        f"    {'out ' * (name in outputs)}{name}: {type}[N],  // shape={length} strides=1 "
        f"offset={usual_offset if random.random() < 0.9 else 8 - usual_offset} data=whole"
        for name, type in (inputs | outputs).items()
    ]
    tiles, each = f"ceil_div(N,{tile})", random.randint(2, 3)
    grid, loop, index = random.choices(
        (
            (tiles, None, "block.x"),
            (f"ceil_div(N,{each * tile})", f"0..{each}{random.choice(('', ' unroll'))}", f"(block.x*{each}+t)"),
            (each, f"block.x..{tiles} step({each})", "t"),
        ),
        (3, 1, 1),
    )[0]
    body = statements(random, inputs, outputs, tile, index)
    body = [f"for t in {loop} {{", *(f"    {line}" for line in body), "}"] if loop else body
    threads = random.choice(("", "", "threads(32) ", "threads(128) "))
    head = [f"// arch: {arch}", "kernel k(", *parameters, f") grid({grid},1) {threads}{{"]
    return "\n".join([*head, *(f"    {line}" for line in body), "}\n"])
