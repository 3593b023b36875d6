"""Times each example, as it is written, through tlrun, C and Python, on small, large and odd sizes from a seed."""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import problem
import torch
from interface_cases import CASES, SIZES, Case, Dice, Extents
from paths import BUILD, EXAMPLES, ROOT
from timing import THREADS
from torch import Tensor

sys.path.insert(0, str(BUILD / "python"))
import tlc

SCALARS = {"scale": 0.1, "eps": 1e-5, "p": 0.9, "temperature": 0.7, "seed": 1}
FLOATS = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "e4m3": torch.float8_e4m3fn}
BATCH_SECONDS, LONGEST_BATCH, ROUNDS = 0.005, 200, 9
COPY_BYTES, PRODUCT_SIDE = 1 << 29, 4096


class Described(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("value", ctypes.c_double),
        ("rank", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
    ]


def evaluate(formula: str, extents: Extents) -> Any:
    return eval(formula.replace("/", "//"), {}, extents)  # of this folder's tables, and of the examples' headers


def make_tensor(type: str, shape: tuple[int, ...]) -> Tensor:
    if type in FLOATS:
        return problem.normal(*shape, dtype=FLOATS[type])
    if type in ("e2m1", "u4"):
        return problem.uniform(*shape[:-1], shape[-1] // 2, low=0, high=256, dtype=torch.uint8)
    if type == "e8m0":
        return problem.uniform(*shape, low=125, high=130, dtype=torch.uint8)
    return problem.uniform(*shape, low=0, high=8, dtype={"s8": torch.int8, "s32": torch.int32}[type])


@dataclass
class Row:
    case: Case
    size: str
    extents: Extents

    def __post_init__(self) -> None:
        self.path = EXAMPLES / f"{self.case.file}.tl"
        self.name = f"{self.case.kernel or self.case.file}/{self.size}"
        self.defines = [f"{name}={value}" for name, value in self.case.constants.items()]
        self.indices = {name: it.int() for name, it in self.case.indices(self.extents).items()}

    def load(self, **more: Any) -> Any:
        kernels = tlc.load(self.path, **self.case.constants, **more).kernels
        return kernels[self.case.kernel or next(iter(kernels))]

    def describe(self) -> None:
        """A parameter's type and shape are known once the constants that the arguments give have values."""
        given = re.findall(r"(?m)^const (\w+);", self.path.read_text())
        self.parameters = self.load(**{name: self.extents[name] for name in given if name in self.extents}).parameters
        self.shapes = {it.name: evaluate(f"({it.shape},)", self.extents) for it in self.parameters if it.is_tensor}

    def make_arguments(self) -> dict[str, Any]:
        made = {it.name: make_tensor(it.type, self.shapes[it.name]) for it in self.parameters if it.is_tensor}
        made |= {name: it.to(problem.DEVICE) for name, it in self.indices.items()}
        return {it.name: made[it.name] if it.is_tensor else SCALARS[it.name] for it in self.parameters}


def seconds_each(launch: Callable[[int], object]) -> float:
    """In the fastest batch, by the wall clock and with the wait for the GPU, so the slower of host and GPU counts."""

    def batch(times: int) -> float:
        start = time.perf_counter()
        launch(times)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / times

    batch(1)
    times = max(4, min(LONGEST_BATCH, int(BATCH_SECONDS / batch(2))))
    return min(batch(times) for _ in range(ROUNDS))


def repeated(call: Callable[[], object], times: int) -> None:
    for _ in range(times):
        call()


def through_tlrun(row: Row, folder: Path) -> float:
    words = [f"{name}={value}" for name, value in row.extents.items()]
    words += [f"{it.name}={SCALARS[it.name]}" for it in row.parameters if not it.is_tensor]
    for name, indices in row.indices.items():
        np.save(folder / name, indices.numpy())
        words.append(f"{name}={folder / name}.npy")
    words += [f"-D{it}" for it in row.defines] + ["--kernel", row.case.kernel] * bool(row.case.kernel)
    done = subprocess.run([BUILD / "tlrun", row.path, "--bench", *words], capture_output=True, text=True, check=False)
    if not (median := re.search(r"median (\S+) us", done.stdout)):
        raise RuntimeError(done.stderr)
    return float(median[1]) * 1e-6


def build_c_side(folder: Path) -> ctypes.CDLL:
    sources: list[str | Path] = [ROOT / "bench/interfaces.c", BUILD / "libtl.so", f"-Wl,-rpath,{BUILD}"]
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", f"-I{ROOT}", *sources, "-o", folder / "c.so"], check=True)
    library = ctypes.CDLL(str(folder / "c.so"))
    library.prepare.restype = library.launch.restype = ctypes.c_char_p
    return library


def through_c(row: Row, arguments: dict[str, Any], library: ctypes.CDLL) -> float:
    def call(function: Any, *words: object) -> None:
        if message := function(*words):
            raise RuntimeError(message.decode())

    def described(it: Any) -> Described:
        if not it.is_tensor:
            return Described(value=arguments[it.name])
        return Described(
            it.type.encode(), arguments[it.name].data_ptr(), 0, len(row.shapes[it.name]), row.shapes[it.name]
        )

    defines = (ctypes.c_char_p * len(row.defines))(*(it.encode() for it in row.defines))
    listed = (Described * len(arguments))(*map(described, row.parameters))
    call(library.prepare, bytes(row.path), defines, len(defines), row.case.kernel.encode() or None, listed, len(listed))
    return seconds_each(partial(call, library.launch))


def require_same(row: Row, from_python: Any, arguments: dict[str, Any]) -> None:
    """Atomics may add in another order, so the results need only be close."""
    names = [it.name for it in row.parameters if it.role == "out"]
    for name, result in zip(names, from_python if len(names) > 1 else [from_python], strict=True):
        ours, theirs = (it.float().nan_to_num(0, 0, 0).clamp(-1e9, 1e9) for it in (result, arguments[name]))
        if (ours - theirs).norm() > 0.01 * theirs.norm():
            raise RuntimeError(f"C and Python disagree on {name}")


def measure_rates() -> dict[str, float]:
    """A copy's bytes, and cuBLAS's multiply-adds, in a second."""
    source, target = problem.normal(2, COPY_BYTES // 4)
    rates = {"bytes": COPY_BYTES / seconds_each(partial(repeated, partial(target.copy_, source)))}
    for unit in "bf16", "f32":
        a, b = problem.normal(2, PRODUCT_SIDE, PRODUCT_SIDE, dtype=FLOATS[unit])
        rates[unit] = PRODUCT_SIDE**3 / seconds_each(partial(repeated, partial(torch.mm, a, b.T)))
    return rates | {"8 bits": 2 * rates["bf16"]}


def measure(row: Row, rates: dict[str, float], library: ctypes.CDLL, folder: Path | None) -> dict[str, Any]:
    arguments = row.make_arguments()
    call = partial(row.load(), *[None if it.role == "out" else arguments[it.name] for it in row.parameters])
    times = {"C": through_c(row, arguments, library), "Python": seconds_each(partial(repeated, call))}
    require_same(row, call(), arguments)
    times |= {"tlrun": through_tlrun(row, folder)} if folder else {}
    moved = sum(it.nbytes for it in arguments.values() if isinstance(it, Tensor))
    floor = max(moved / rates["bytes"], evaluate(row.case.products or "0", row.extents) / rates[row.case.unit])
    return {"row": row.name, "extents": row.extents, "seconds": times, "floor": floor}


def assemble(row: Row) -> None:
    """Fills the driver's cache, which all three interfaces share."""
    row.describe()
    try:
        row.load()(**row.make_arguments())
    except tlc.Error:
        pass  # it is reported when the row is measured


def summarise(results: list[dict[str, Any]]) -> None:
    for size in SIZES:
        rows = [it for it in results if it["row"].endswith(size)]
        for interface in rows[0]["seconds"] if rows else ():
            if size == "small":
                times = {it["row"]: it["seconds"][interface] * 1e6 for it in rows}
                worst = max(times, key=times.__getitem__)
                print(f"{size}, {interface}: mean {statistics.geometric_mean(times.values()):.1f} us, "
                      f"most {times[worst]:.1f} ({worst})")  # fmt: skip
            else:
                shares = {it["row"]: it["floor"] / it["seconds"][interface] for it in rows}
                worst = min(shares, key=shares.__getitem__)
                print(f"{size}, {interface}: mean {statistics.geometric_mean(shares.values()):.2f} of the limit, "
                      f"least {shares[worst]:.2f} ({worst})")  # fmt: skip


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="PATTERN", help="keep the rows whose NAME/SIZE matches one")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-tlrun", dest="tlrun", action="store_false", help="which starts a process for each row")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_args()
    rows = [
        Row(case, size, case.draw(Dice(Random(f"{case.file} {size} {options.seed}"), size)))
        for case in CASES
        for size in SIZES
    ]
    rows = [it for it in rows if re.search("|".join(options.only), it.name) and (it.extents or it.size == "small")]
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(assemble, rows))
    rates, results = measure_rates(), []
    with tempfile.TemporaryDirectory() as name:
        library = build_c_side(Path(name))
        for row in rows:
            extents = " ".join(f"{name}={value}" for name, value in row.extents.items())
            try:
                results.append(measure(row, rates, library, Path(name) if options.tlrun else None))
            except (RuntimeError, tlc.Error) as error:
                print(f"{row.name:30}{extents:40} FAILED: {error}", flush=True)
                continue
            times, floor = results[-1]["seconds"], results[-1]["floor"]
            figures = "".join(f"  {interface} {seconds * 1e6:7.1f}" for interface, seconds in times.items())
            print(f"{row.name:30}{extents:40}{figures} us  {floor / times['C']:.2f}", flush=True)
    summarise(results)
    if options.json:
        options.json.write_text(json.dumps({"rates": rates, "rows": results}))
    return int(len(results) < len(rows))


if __name__ == "__main__":
    sys.exit(main())
