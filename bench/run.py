"""Checks and times the examples beside their peers, on a GPU. First: make python bench-peers"""

import argparse
import multiprocessing
import os
import sys
from collections import defaultdict
from multiprocessing.connection import Connection
from pathlib import Path

import attention
import block
import extra
import fused
import gemm
import rows
from harness import PRELOAD, SETUP_SECONDS, Contest, Outcome, one_line
from paths import BUILD
from problem import Row
from report import Report, suite_of
from timing import Timer

SUITES = {**gemm.SUITES, **attention.SUITES, **fused.SUITES, **rows.SUITES, **extra.SUITES, **block.SUITES}

Bans = dict[str, dict[str, str]]  # by suite, then by contestant, the reason


def work(pending: dict[str, Row], options: argparse.Namespace, bans: Bans, pipe: Connection) -> None:
    try:
        timer = Timer(options.clean_l2)
        pipe.send(("device", timer.device_name))
        for name, row in pending.items():
            contest = Contest(options, timer, lambda *step: pipe.send(("step", step)), bans[suite_of(name)])
            pipe.send(("outcome", contest.run(name, row)))
    except Exception as error:  # noqa: BLE001
        pipe.send(("fault", one_line(error)))


def supervise(pending: dict[str, Row], options: argparse.Namespace, bans: Bans, report: Report) -> tuple[str, str]:
    """Runs rows in a child, since a kernel that faults or hangs takes its process along. Takes the finished ones out
    of `pending`. Returns who ran last, and what ended the child."""
    forking = multiprocessing.get_context("fork")  # this process has imported PyTorch, but never touches the GPU
    pipe, childs_end = forking.Pipe(duplex=False)
    child = forking.Process(target=work, args=(pending, options, bans, childs_end))
    child.start()
    childs_end.close()
    running, patience = "", SETUP_SECONDS
    try:
        while pending:
            if not pipe.poll(patience):
                return running, f"HUNG for {patience} s"
            kind, content = pipe.recv()
            if kind == "fault":
                return running, f"CRASHED: {content}"
            if kind == "device":
                report.start(content)
            elif kind == "step":
                running, patience = content
            else:
                report.add(content)
                del pending[content.row]
        return "", ""
    except EOFError:
        child.join(5)
        return running, f"CRASHED: the process ended with status {child.exitcode}"
    finally:
        child.kill()
        child.join(30)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="+", choices=[*SUITES, "all"], metavar="SUITE", help=f"all, {', '.join(SUITES)}")
    add("--only", action="append", metavar="SUBSTRING", help="only rows whose SUITE/ROW holds this; may be repeated")
    add("--skip-peers", type=lambda it: it.lower().split(","), default=[], metavar="NAME,...")
    add("--compiled", action="store_true", help="add torch.compile, which is slow to build")
    add("--sweep", action="store_true", help="add the longer lists of settings.py, and print every candidate")
    add("--try", dest="tried", action="extend", nargs="+", default=[], metavar="'FILE.tl A=1 B=2|4'",
        help="these candidates instead of those of settings.py")  # fmt: skip
    add("--clean-l2", action="store_true", help="flush the L2 by reading, so no kernel pays to write the flush back")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add("--list", action="store_true", help="print the rows' names and stop")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    suites = SUITES if "all" in options.suites else options.suites
    named = {f"{suite}/{row.name}": row for suite in suites for row in SUITES[suite]}
    pending = {name: row for name, row in named.items() if any(part in name for part in options.only or [""])}
    if not pending:
        sys.exit("--only matches no row; --list prints their names")
    if options.list:
        print(*pending, sep="\n")
        return 0

    report = Report(options.json, every_variant=options.sweep or bool(options.tried))
    bans: Bans = defaultdict(dict)
    while pending:
        culprit, fault = supervise(pending, options, bans, report)
        if not report.device:
            sys.exit(f"cannot use the GPU: {fault}")
        if not pending:
            break
        name = next(iter(pending))
        if culprit == PRELOAD:
            print(f"  ! loading in parallel is now off: {fault}")
            for suite in SUITES:
                bans[suite][PRELOAD] = fault
        elif culprit:
            bans[suite_of(name)][culprit] = f"{fault} (at {name}; left out of the suite's later rows)"
            report.all_right = False
        else:
            report.add(Outcome(name, failure=fault))
            del pending[name]
    report.finish()
    return 0 if report.all_right else 1


if __name__ == "__main__":
    sys.path.insert(0, str(BUILD / "python"))
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # its pool takes longer to start than it saves
    sys.exit(main())
