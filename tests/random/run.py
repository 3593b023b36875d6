#!/usr/bin/env python3
"""Compiles random kernels, runs them, and compares each with a reference that shares no code with the compiler.
Failures are shrunk and saved as .tl files, which can be named here to run them again."""

import argparse
import multiprocessing
import os
import re
import signal
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # there is a process for each core
os.environ["TLC_VERIFY"] = "1"

import numpy as np
from case import Case
from device import Device, Finding
from elements import Invalid
from generate import generate
from reference import expected_outputs
from shrink import shrink

DOES_NOT_FIT = re.compile(
    r"bytes of shared memory|and the limit is|a tile of .* more than the limit|cannot be followed"
)
BATCH = 50
STOPPED_BY = multiprocessing.RawValue("i", 0)  # a signal's number, which the forked processes share


def stop(number, frame):
    STOPPED_BY.value = number


def reason(finding):
    """The same for findings of one cause, as far as their words tell."""
    if finding.kind == "wrong":
        return "wrong: " + finding.message.split(",")[0] * finding.message.startswith("on ")
    line = re.sub(r"^.*?error *: | \[thread.*", "", finding.message.strip().splitlines()[0])
    return f"{finding.kind}: " + re.sub(r"'.*?'|[-(\[]*[\w.]*\d[\w.,:()\[\]]*", "_", line)[:110]


def compare(device, case, expected):
    for name, outputs in device.run(case).items():
        for tensor, wanted in expected.items():
            wrong = np.argwhere((outputs[tensor] != wanted.values) & ~wanted.unsure)
            if len(wrong):
                at = tuple(wrong[0])
                raise Finding(
                    "wrong",
                    f"on {name}, {tensor}{wrong[0].tolist()} is {outputs[tensor][at]}, not {wanted.values[at]}; "
                    f"{len(wrong)} of {wanted.values.size} differ, the last at {wrong[-1].tolist()}",
                )


def finding_of(device, case, expected):
    try:
        compare(device, case, expected)
    except Finding as finding:
        return finding
    return None


def is_excused(finding, case):
    if finding.kind != "refused" or "internal" in finding.message:
        return False
    return case.text != case.unpinned().text or bool(DOES_NOT_FIT.search(finding.message))


def try_seeds(options, seeds):
    """Returns how many ran, the refusals, and the failures. A kernel whose pins are refused runs again without them."""
    device, counts, failures = Device(options.library, options.ptxas, options.gpu), Counter(), []
    tried = 0
    for seed in seeds:
        if STOPPED_BY.value:
            break
        case, expected = generate(seed, options.target)
        finding = finding_of(device, case, expected)
        if finding and finding.kind == "refused" and case.text != case.unpinned().text and is_excused(finding, case):
            counts[f"pinned and {reason(finding)}"] += 1
            case = case.unpinned()
            finding = finding_of(device, case, expected)
        if finding and finding.kind == "ptxas" and STOPPED_BY.value:
            break  # the signal may have ended ptxas too
        tried += 1
        if finding and is_excused(finding, case):
            counts[f"too large and {reason(finding)}"] += 1
        elif finding:
            failures.append((seed, case, finding))
    device.stop()
    return tried, counts, failures


def save_shrunk(options, failure):
    seed, case, finding = failure
    device = Device(options.library, options.ptxas and finding.kind == "ptxas", options.gpu)

    def still_fails(candidate):
        nonlocal finding
        if STOPPED_BY.value:
            return False
        try:
            expected = expected_outputs(candidate)
        except (Invalid, NameError, TypeError, ValueError, IndexError, AttributeError, SyntaxError, ArithmeticError):
            return False  # the change left no program
        found = finding_of(device, candidate, expected)
        if not found or reason(found) != reason(finding):
            return False
        finding = found
        return True

    if finding.kind != "hang":
        case = shrink(case, still_fails)
    device.stop()
    path = options.output / f"{finding.kind}_{seed}.tl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(case.text.replace("\n", f"\n// {finding.message.strip().splitlines()[0]}\n", 1))
    return path


def try_random(options):
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    seeds = range(options.seed, options.seed + options.count)
    size = len(seeds) // options.jobs + 1 if options.gpu else BATCH  # the driver is slow to start
    total, counts, by_reason = 0, Counter(), {}
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        batches = [seeds[at : at + size] for at in range(0, len(seeds), size)]
        for tried, more, failures in pool.map(partial(try_seeds, options), batches):
            total += tried
            counts += more
            for failure in failures:
                by_reason.setdefault(reason(failure[2]), []).append(failure)
        for text, count in counts.most_common():
            print(f"{count:6} {text}")
        saved = {
            text: pool.map(partial(save_shrunk, options), sorted(failures, key=lambda each: len(each[1].text))[: options.shrink])
            for text, failures in by_reason.items()
        }  # fmt: skip
        for text, failures in by_reason.items():
            print(f"{len(failures):6} FAILED, {text}\n       seeds:", *(each[0] for each in failures[:10]), flush=True)
            for path in saved[text]:
                print(f"       {path}", flush=True)
    return total, sum(map(len, by_reason.values()))


def try_files(options):
    device, failed = Device(options.library, options.ptxas, options.gpu), 0
    for path in options.files:
        case = Case(path.read_text())
        if finding := finding_of(device, case, expected_outputs(case)):
            print(f"FAILED {path}: {finding.kind}: {finding.message.strip()}")
            failed += 1
    device.stop()
    return len(options.files), failed


def main():
    build = Path(os.environ.get("BUILD", Path(__file__).resolve().parents[2] / "build"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="saved cases to run, in place of random ones")
    parser.add_argument("--count", type=int, default=300, help="kernels to run")
    parser.add_argument("--seed", type=int, default=0, help="of the first kernel; each has the next")
    parser.add_argument("--print", action="store_true", help="only print the kernel of --seed")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--target", type=int, default=90, help="the highest to compile for, as in 86")
    parser.add_argument("--ptxas", action="store_true", help="also assemble each")
    parser.add_argument("--gpu", action="store_true", help="also run each on the GPU")
    parser.add_argument("--shrink", type=int, default=2, help="failures to shrink and save, for each reason")
    parser.add_argument("--output", type=Path, default=build / "found", help="the folder to save them in")
    parser.add_argument("--library", default=str(build / "libtl.so"))
    options = parser.parse_args()
    if options.print:
        print(generate(options.seed, options.target)[0].text, end="")
        return 0
    count, failed = try_files(options) if options.files else try_random(options)
    if STOPPED_BY.value:
        print(f"stopped by {signal.Signals(STOPPED_BY.value).name} after {count} of {options.count} kernels")
    print(f"{count - failed} passed, {failed} failed")
    return 128 + STOPPED_BY.value if STOPPED_BY.value else int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
