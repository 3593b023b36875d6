"""Checks and times the examples beside their peers, on a GPU. First: make python bench-peers"""

import argparse
import sys
from pathlib import Path

import attention
import block
import extra
import fused
import gemm
from harness import Contest
from report import Report
from supervisor import run_rows

SUITES = {**gemm.SUITES, **attention.SUITES, **fused.SUITES, **extra.SUITES, **block.SUITES}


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
    return run_rows(pending, options, report, Contest)


if __name__ == "__main__":
    sys.exit(main())
