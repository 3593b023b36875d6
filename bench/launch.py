"""The host's costs on a GPU machine: one launch from C and from Python, importing, and tuning.

    make all python && python3 bench/launch.py [CASE...]

Each case runs in a process of its own, with empty caches, so one that fails spoils no other.
"""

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

from paths import BUILD, ROOT

CANDIDATES = {"BM": (64, 128), "BN": (128, 256), "BK": (32, 64), "STAGES": (2, 3, 4, 5)}
TUNED_SIZE = 4096
CASE_SECONDS = 120


def report(what: str, ours: float, peer: str, theirs: float, unit: str) -> None:
    print(f"{what}: tlc {ours:.2f} {unit}, {peer} {theirs:.2f} {unit}, ratio {ours / theirs:.3f}")


def from_c(example: str) -> None:
    import tlc

    Path("kernel.ptx").write_text(tlc.load(ROOT / "examples" / example).ptx)
    sources = [str(ROOT / "bench/launch.c"), str(BUILD / "libtl.a")]
    subprocess.run(["cc", "-O2", f"-I{ROOT}", *sources, "-lm", "-ldl", "-pthread", "-o", "launch"], check=True)
    ours, bare = map(float, subprocess.check_output(["./launch", "kernel.ptx"]).split())
    report(f"launch of {example} from C", ours, "cuLaunchKernel", bare, "us")


def host_microseconds(*launches: Callable[[], object]) -> list[float]:
    """The contestants take turns, in batches too short to fill the driver's queue."""
    import torch

    times: list[list[float]] = [[] for _ in launches]
    for _ in range(51):
        for launch, samples in zip(launches, times):
            start = time.perf_counter()
            for _ in range(100):
                launch()
            samples.append((time.perf_counter() - start) * 1e6 / 100)
            torch.cuda.synchronize()
    return [statistics.median(samples) for samples in times]


def plain_from_python() -> None:
    import launch_triton
    import tlc
    import torch

    add = tlc.load(ROOT / "examples/vector_add.tl").add
    x, y, z, peer_z = torch.randn(4, 1024, device="cuda")
    ours, theirs, allocating, eager = host_microseconds(
        lambda: add(x, y, z),
        lambda: launch_triton.add[(1,)](x, y, peer_z, 1024, BLOCK=1024),
        lambda: add(x, y),
        lambda: x + y,
    )
    assert torch.equal(z, x + y) and torch.equal(peer_z, z)
    report("launch of vector_add.tl from Python", ours, "Triton", theirs, "us")
    report("the same, allocating its result", allocating, "PyTorch's x + y", eager, "us")


def tma_from_python() -> None:
    import launch_triton
    import tlc
    import torch
    from triton.tools.tensor_descriptor import TensorDescriptor

    gemm = tlc.load(ROOT / "examples/gemm_sm90.tl").gemm
    a, b, c, peer_c = torch.randint(-1, 2, (4, 128, 128), device="cuda").bfloat16()
    descriptors = [TensorDescriptor.from_tensor(it, [64, 64]) for it in (a, b, peer_c)]  # made once, in its favour
    ours, theirs = host_microseconds(
        lambda: gemm(a, b, c), lambda: launch_triton.tma_gemm[(2, 2)](*descriptors, 128, BLOCK=64)
    )
    assert torch.equal(c, a @ b.T) and torch.equal(peer_c, c)
    report("launch of gemm_sm90.tl from Python", ours, "Triton with TMA", theirs, "us")


def importing() -> None:
    program = "import time; start = time.perf_counter(); import tlc; print(time.perf_counter() - start)"
    seconds = statistics.median(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(5))
    print(f"import tlc: {seconds * 1e3:.1f} ms")


def tuning() -> None:
    import launch_triton
    import tlc
    import torch

    source = re.sub(r"\s*\btune\([^;]*\)", "", (ROOT / "examples/gemm.tl").read_text())
    for name, values in CANDIDATES.items():
        source = re.sub(rf"(const\s+{name}\s*=[^;]*);", rf"\1 tune{values};", source)
    a, b, c = torch.randn(3, TUNED_SIZE, TUNED_SIZE, device="cuda", dtype=torch.float16)
    launch_triton.add[(1,)](a, b, c, 1024, BLOCK=1024)  # Triton's own start-up is not tuning
    torch.cuda.synchronize()

    start = time.perf_counter()
    found = tlc.compile(source).gemm.tune(a, b, c).tuning
    ours = time.perf_counter() - start
    assert found
    print(f"tlc: {len(found.timed)} timed and {len(found.dropped)} dropped in {ours:.2f} s;", found.defines)
    for defines, why in found.dropped.items():
        print(f"    {defines}: {why.splitlines()[0]}")

    start = time.perf_counter()
    launch_triton.tune_gemm(a, b, c, CANDIDATES)
    torch.cuda.synchronize()
    report(f"tuning 32 GEMMs at {TUNED_SIZE}^3", ours, "Triton", time.perf_counter() - start, "s")


CASES: dict[str, Callable[[], None]] = {
    "c": partial(from_c, "vector_add.tl"),
    "c-tma": partial(from_c, "gemm_sm90.tl"),
    "python": plain_from_python,
    "python-tma": tma_from_python,
    "import": importing,
    "tune": tuning,
}


def run_apart(case: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(("TLC_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"), folder)
        environment = {**os.environ, **caches, "PYTHONPATH": str(BUILD / "python")}
        command = ["timeout", "--verbose", str(CASE_SECONDS), sys.executable, "-u", str(ROOT / "bench/launch.py")]
        failed = subprocess.run([*command, "--here", case], cwd=folder, env=environment, check=False).returncode
    if failed:
        print(f"{case}: FAILED", flush=True)
    return not failed


if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        CASES[sys.argv[2]]()
    elif set(sys.argv[1:]) - set(CASES):
        sys.exit(f"the cases are: {', '.join(CASES)}")
    else:
        sys.exit(False in [run_apart(case) for case in sys.argv[1:] or CASES])
