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
    r"bytes of shared memory|columns of tensor memory|and the limit is|a tile of .* more than the limit|cannot be followed"
)
REFUSED_KNOB = re.compile(r"error: (\w+) cannot be \w+ here")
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
    """Gives the runs, if all are right."""
    runs = device.run(case)
    for run in runs:
        for tensor, wanted in expected.items():
            wrong = np.argwhere((run.outputs[tensor] != wanted.values) & ~wanted.unsure)
            if len(wrong):
                at = tuple(wrong[0])
                shared = f", with {' in place of '.join(run.in_place)}" if run.in_place else ""
                raise Finding(
                    "wrong",
                    f"on {run.device}, {tensor}{wrong[0].tolist()} is {run.outputs[tensor][at]}, not {wanted.values[at]}; "
                    f"{len(wrong)} of {wanted.values.size} differ, the last at {wrong[-1].tolist()}\n"
                    f"in {run.entry}: {run.schedule}{shared}",
                )
    return runs


def finding_of(device, case, expected):
    try:
        compare(device, case, expected)
    except Finding as finding:
        return finding
    return None


def is_refusal(finding):
    return finding.kind == "refused" and "internal" not in finding.message


def with_fewer_pins(finding, case):
    """The case without the pins that may be to blame for a refusal, or None."""
    knob = REFUSED_KNOB.search(finding.message)
    if not is_refusal(finding):
        return None
    if knob and knob[1] in case.schedule:
        return case.without_knob(knob[1])
    if case.text != case.unpinned().text:
        return case.unpinned()
    if "threads" in case.schedule and "threads, but the kernel has" in finding.message:
        return case.without_knob("threads")
    return case.scheduled({}) if case.schedule and DOES_NOT_FIT.search(finding.message) else None


def features(case, runs):
    """What the kernel really ran with."""
    found = {f"ran with {knob}" for run in runs for knob in run.knobs}
    found |= {"ran, but is too long for ptxas" for run in runs if run.is_long}
    found |= {"ran in place" for run in runs if run.in_place}
    found |= {"ran with tuned constants"} if case.candidates else set()
    found |= {"ran with open threads"} if not case.pins_threads and "threads" not in case.schedule else set()
    return found | ({"ran with a pinned schedule"} if case.schedule else set())


def try_seed(device, seed, counts):
    """Gives the failure, if there is one. A kernel whose pins are refused runs again without them."""
    case, expected = generate(seed, device.options.target, device.options.scheduled, device.options.arch)
    while True:
        try:
            runs = compare(device, case, expected)
        except Finding as finding:
            if fewer := with_fewer_pins(finding, case):
                counts[f"pinned and {reason(finding)}"] += 1
                # With its pin gone, a loop that had to stay whole may be divided.
                expected = expected if fewer.may_split == case.may_split else expected_outputs(fewer)
                case = fewer
            elif is_refusal(finding) and DOES_NOT_FIT.search(finding.message):
                counts[f"too large and {reason(finding)}"] += 1
                return None
            else:
                return seed, case, finding
        else:
            if not runs:
                counts["too long for the driver's ptxas, and not run"] += 1
                return None
            counts.update(features(case, runs))
            counts.update({"ran": 1, "ran entries, in all": len({run.entry for run in runs})})
            return None


def try_seeds(options, seeds):
    """Returns how many were tried, what became of them, and the failures."""
    counts, failures, tried = Counter(), [], 0
    with Device(options) as device:
        for seed in seeds:
            if STOPPED_BY.value:
                break
            failure = try_seed(device, seed, counts)
            if failure and failure[2].kind == "ptxas" and STOPPED_BY.value:
                break  # the signal may have ended ptxas too
            tried += 1
            failures += [failure] if failure else []
    return tried, counts, failures


def save_shrunk(options, failure):
    seed, case, finding = failure
    device = Device(argparse.Namespace(**vars(options) | {"ptxas": finding.kind == "ptxas", "entries": 0}))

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

    with device:
        case = case if finding.kind == "hang" else shrink(case, still_fails)
    path = options.output / f"{finding.kind}_{seed}.tl"
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = finding.message.strip().splitlines()
    notes = "".join(f"// {line}\n" for line in [first, *rest[-1:]])
    path.write_text(case.text.replace("\n", f"\n{notes}", 1))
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
        for text, count in sorted(counts.items(), key=lambda each: (each[0].startswith("ran"), -each[1])):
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
    failed = 0
    with Device(argparse.Namespace(**vars(options) | {"entries": 0})) as device:
        for path in options.files:
            case = Case(path.read_text())
            if finding := finding_of(device, case, expected_outputs(case)):
                print(f"FAILED {path}: {finding.kind}: {finding.message.strip()}")
                failed += 1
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
    parser.add_argument(
        "--arch", choices=["sm_100a", "sm_120a"], help="only kernels for the tensor cores of this target"
    )
    parser.add_argument("--ptxas", action="store_true", help="also assemble each")
    parser.add_argument("--gpu", action="store_true", help="also run each on the GPU")
    parser.add_argument("--no-simulator", dest="simulator", action="store_false", help="with --gpu: only there")
    parser.add_argument("--scheduled", action="store_true", help="only kernels that the scheduler may rewrite")
    parser.add_argument("--entries", type=int, default=3, help="the most to run of each kernel; 0 runs all")
    parser.add_argument("--seconds", type=float, default=120, help="after which a kernel counts as hung")
    parser.add_argument("--shrink", type=int, default=2, help="failures to shrink and save, for each reason")
    parser.add_argument("--output", type=Path, default=build / "found", help="the folder to save them in")
    parser.add_argument("--library", default=str(build / "libtl.so"))
    options = parser.parse_args()
    if not options.simulator and not options.gpu:
        parser.error("--no-simulator needs --gpu")
    if options.print:
        print(generate(options.seed, options.target, options.scheduled, options.arch)[0].text, end="")
        return 0
    count, failed = try_files(options) if options.files else try_random(options)
    if STOPPED_BY.value:
        print(f"stopped by {signal.Signals(STOPPED_BY.value).name} after {count} of {options.count} kernels")
    print(f"{count - failed} passed, {failed} failed")
    return 128 + STOPPED_BY.value if STOPPED_BY.value else int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
