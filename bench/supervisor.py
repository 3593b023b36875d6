"""Runs rows in a child process, and starts another when a kernel that faults or hangs takes that one along."""

import math
import multiprocessing
import os
import sys
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Protocol

from harness import OURS, PARALLEL_STEPS, SETUP_SECONDS, Contest, Outcome, one_line
from paths import BUILD
from problem import Row
from report import suite_of
from timing import Timer

Bans = dict[str, dict[str, str]]  # by suite, then by contestant, the reason


class Listener(Protocol):
    device: str
    all_right: bool

    def start(self, device: str) -> None: ...
    def add(self, outcome: Outcome) -> None: ...
    def finish(self) -> None: ...


def work(pending: dict[str, Row], options: Namespace, bans: Bans, kind: type[Contest], pipe: Connection) -> None:
    try:
        timer = Timer(options.clean_l2)
        pipe.send(("device", timer.device_name))
        for name, row in pending.items():
            contest = kind(options, timer, lambda *step: pipe.send(("step", step)), bans[suite_of(name)])
            pipe.send(("outcome", contest.run(name, row)))
    except Exception as error:  # noqa: BLE001
        pipe.send(("fault", one_line(error)))


def supervise(
    job: Callable[[Connection], None], pending: dict[str, Row], report: Listener, deadline: float
) -> tuple[str, str]:
    """Takes the rows that `job` finishes out of `pending`. Returns who ran last, and what ended the child."""
    forking = multiprocessing.get_context("fork")  # this process has imported PyTorch, but never touches the GPU
    pipe, childs_end = forking.Pipe(duplex=False)
    child = forking.Process(target=job, args=(childs_end,))
    child.start()
    childs_end.close()
    running, patience = "", SETUP_SECONDS
    try:
        while pending and (left := deadline - time.monotonic()) > 0:
            if not pipe.poll(min(patience, left)):
                return running, f"HUNG for {min(patience, left):.0f} s"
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
        return running, "out of time"
    except EOFError:
        child.join(5)
        return running, f"CRASHED: the process ended with status {child.exitcode}"
    finally:
        child.kill()
        child.join(30)


def run_rows(
    rows: dict[str, Row], options: Namespace, report: Listener, kind: type[Contest], seconds: float = math.inf
) -> int:
    """Gives up on the rows that are left after `seconds`. Returns the exit status."""
    sys.path.insert(0, str(BUILD / "python"))
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # its pool takes longer to start than it saves
    pending, deadline = dict(rows), time.monotonic() + seconds
    bans: Bans = defaultdict(dict)
    while pending:
        culprit, fault = supervise(partial(work, pending, options, bans, kind), pending, report, deadline)
        if not report.device:
            sys.exit(f"cannot use the GPU: {fault}")
        if not pending:
            break
        name = next(iter(pending))
        if time.monotonic() >= deadline:
            print(f"  ! out of time in {culprit or 'the setup'} at {name}; {len(pending)} rows are left out")
            report.all_right = False
            break
        if culprit in PARALLEL_STEPS:
            print(f"  ! {culprit} is no longer done in parallel: {fault}")
            for row in pending:
                bans[suite_of(row)][culprit] = fault
        elif culprit and culprit != OURS:
            bans[suite_of(name)][culprit] = f"{fault} (at {name}; left out of the suite's later rows)"
            report.all_right = False
        else:  # a kernel that chooses for itself may well choose another entry on the next row
            report.add(Outcome(name, failure=f"{culprit} {fault}".strip()))
            del pending[name]
    report.finish()
    return 0 if report.all_right else 1
