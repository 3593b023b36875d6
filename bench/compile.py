"""How long compiling takes, beside ptxas and Triton. It needs ptxas but no GPU: make && python3 bench/compile.py"""

import ctypes
import importlib.util
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from paths import BUILD, EXAMPLES

TRITON_TYPES = {"gemm.tl": "fp16", "gemm_sm90.tl": "bf16", "matmul.tl": "bf16"}
OPTIONS = {"matmul.tl": ["--arch", "sm_90a", "-D", "T=bf16"]}
TRITON_TILE = (128, 256, 64, 3, 8)
SET_CHILD_SUBREAPER = 36


def median_ms(action: Callable[[], object], repeats: int) -> float:
    action()  # reading programs from disk and importing are not compiling
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def process_ms(command: list[str], repeats: int) -> float:
    return median_ms(partial(subprocess.run, command, check=True), repeats)


def peak_megabytes(command: list[str]) -> float:
    """A child's peak starts at its parent's size, so a small shell starts it, and leaves it to be adopted here."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = subprocess.check_output(["sh", "-c", '(sleep 0.1; exec "$@") >/dev/null & echo $!', "sh", *command])
    return os.wait4(int(child), 0)[2].ru_maxrss * 1024 / 1e6


def measure(example: str, folder: Path) -> None:
    ptx = folder / "kernel.ptx"
    tlc = [str(BUILD / "tlc"), str(EXAMPLES / example), *OPTIONS.get(example, []), "-o", str(ptx)]
    ours = process_ms(tlc, 21)
    text = ptx.read_text()
    (target,) = re.findall(r"^\.target (\w+)", text, re.MULTILINE)
    entries = re.findall(r"\.entry ([\w$]+)", text)
    first_entry = next(it for it in entries if "general" not in it)
    ptxas = ["ptxas", f"-arch={target}", str(ptx), "-o", str(folder / "kernel.cubin")]
    whole, one_entry = process_ms(ptxas, 3), process_ms([*ptxas, "-e", first_entry], 3)
    size = f"{len(entries)} entries in {len(text.splitlines())} lines of PTX"
    print(f"{example}: tlc {ours:.1f} ms, {peak_megabytes(tlc):.1f} MB, {size}")
    print(f"  ptxas for {target}: {whole:.0f} ms, {whole / ours:.1f}x tlc's time")
    print(f"  source to cubin: {ours + whole:.0f} ms; {ours + one_entry:.0f} ms for the entry {first_entry} alone")
    if not importlib.util.find_spec("triton"):
        print("  Triton is not installed")
        return
    import gemm_triton

    capability = int(target.removeprefix("sm_").rstrip("a"))
    theirs = median_ms(partial(gemm_triton.to_cubin, TRITON_TYPES[example], capability, *TRITON_TILE), 3)
    print(f"  Triton: {theirs:.0f} ms, {theirs / (ours + whole):.2f}x and {theirs / (ours + one_entry):.2f}x those")


def main() -> int:
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRITON_CACHE_DIR"] = folder
        for example in TRITON_TYPES:
            try:
                measure(example, Path(folder))
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"{example}: FAILED: {error}")
                status = 1
            sys.stdout.flush()
    return status


if __name__ == "__main__":
    sys.exit(main())
