"""Prints outcomes as they come, and keeps the JSON file up to date."""

import json
import statistics
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from harness import OURS, Contestant, Outcome


def suite_of(row: str) -> str:
    return row.partition("/")[0]


def rate(outcome: Outcome, seconds: float) -> str:
    value = outcome.bytes_moved / seconds / 1e9 if outcome.bytes_moved else outcome.flops / seconds / 1e12
    return f"{value:.{int(value < 100)}f}"


def figures(outcome: Outcome, contestant: Contestant) -> str:
    assert contestant.seconds
    unit = "GB/s" if outcome.bytes_moved else "TF/s"
    return f"{contestant.seconds * 1e6:7.1f}us {rate(outcome, contestant.seconds):>4} {unit}"


def error_text(contestant: Contestant) -> str:
    return "" if contestant.error is None else f" e={contestant.error:.1e}".replace("e-0", "e-").replace("0.0e+00", "0")


class Report:
    def __init__(self, json_path: Path | None, every_variant: bool) -> None:
        self.json_path, self.every_variant = json_path, every_variant
        self.device = ""
        self.outcomes: list[Outcome] = []
        self.ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.failures_shown: set[tuple[str, str]] = set()
        self.all_right = True

    def start(self, device: str) -> None:
        if not self.device:
            print(f"{device}. After a peer: its rate, tlc's speed over its own, and e, its error against f64.")
        self.device = device

    def add(self, outcome: Outcome) -> None:
        if not self.outcomes or suite_of(self.outcomes[-1].row) != suite_of(outcome.row):
            print(f"== {suite_of(outcome.row)}")
        self.outcomes.append(outcome)
        self.print_row(outcome)
        self.print_details(outcome)
        if self.json_path:
            rows = [asdict(it) for it in self.outcomes]
            self.json_path.write_text(json.dumps({"device": self.device, "rows": rows, "means": self.means()}) + "\n")

    def print_row(self, outcome: Outcome) -> None:
        finalists = {it.team: it for it in outcome.contestants if it.finalist}
        ours = finalists.pop(OURS, None)
        self.all_right &= bool(ours) and not any(it.failure.startswith("WRONG") for it in outcome.contestants)
        cells = [figures(outcome, ours) + error_text(ours) if ours else f"FAILED {outcome.failure}".strip()]
        for team, peer in finalists.items():
            assert peer.seconds
            cell = f"{peer.name} {rate(outcome, peer.seconds)}"
            if ours and ours.seconds:
                self.ratios[suite_of(outcome.row)][team].append(peer.seconds / ours.seconds)
                cell += f" {peer.seconds / ours.seconds:.3f}x"
            cells.append(cell + error_text(peer))
        print(f"{outcome.row.partition('/')[2]:20}", " | ".join(cells + ([ours.variant] if ours else [])))

    def print_details(self, outcome: Outcome) -> None:
        if self.every_variant:
            rivals = [it for it in outcome.contestants if it.seconds and it.variant and not it.finalist]
            for it in sorted(rivals, key=lambda it: (it.team != OURS, it.team, it.seconds)):
                print(f"{'':20} {figures(outcome, it)}{error_text(it)} {it.name.removeprefix(OURS + ' ')}")
        for it in outcome.contestants:
            if it.failure.startswith("WRONG") or (it.failure and (it.name, it.failure) not in self.failures_shown):
                print(f"  ! {it.name}: {it.failure}")
                self.failures_shown.add((it.name, it.failure))

    def means(self) -> dict[str, dict[str, float]]:
        return {
            suite: {peer: statistics.geometric_mean(ratios) for peer, ratios in peers.items()}
            for suite, peers in self.ratios.items()
        }

    def finish(self) -> None:
        print("== geometric means (the least; rows measured)")
        for suite, means in self.means().items():
            ratios, rows = self.ratios[suite], sum(suite_of(it.row) == suite for it in self.outcomes)
            cells = (
                f"{it} {mean:.3f}x ({min(ratios[it]):.2f}; {len(ratios[it])}/{rows})" for it, mean in means.items()
            )
            print(f"{suite:20}", " | ".join(cells))
