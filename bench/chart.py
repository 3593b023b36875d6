"""Draws the JSON of run.py as an SVG chart: python3 bench/chart.py times.json > docs/benchmarks.svg"""

import json
import statistics
import sys
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

# A bar's label, the start of its rows' names, and its peer.
BARS = [
    ("GEMM on mma.sync / CUTLASS", "gemm_sm80/", "CUTLASS"),
    ("GEMM on wgmma / cuBLAS", "gemm_sm90/", "cuBLAS"),
    ("the same, ten other shapes / cuBLAS", "gemm_untuned/", "cuBLAS"),
    ("e4m3 GEMM / cuBLAS", "gemm_8bit/e4m3", "cuBLAS"),
    ("s8 GEMM / _int_mm", "gemm_types/s8", "_int_mm"),
    ("int4 weights / PyTorch int4", "int4/", "int4pack"),
    ("grouped GEMM / _grouped_mm", "grouped/", "_grouped_mm"),
    ("GELU and SwiGLU / torch.compile", "fused/", "compiled"),
    ("attention on wgmma / cuDNN", "attention_sm90/", "cuDNN"),
    ("attention on mma.sync / flash", "attention/", "flash"),
    ("decode attention / a copy", "decode/", "copy"),
]
LABEL_WIDTH, UNIT_WIDTH, ROW_HEIGHT, TOP = 270, 200, 24, 44


def speedup(row: dict[str, Any], peer: str) -> float | None:
    seconds = defaultdict(float, {it["team"]: it["seconds"] for it in row["contestants"] if it["finalist"]})
    return seconds[peer] / seconds["tlc"] if seconds[peer] and seconds["tlc"] else None


def main() -> None:
    times = json.loads(Path(sys.argv[1]).read_text())
    bars = []
    for label, prefix, peer in BARS:
        ratios = [speedup(row, peer) for row in times["rows"] if row["row"].startswith(prefix)]
        if any(ratios):
            bars.append((label, statistics.geometric_mean(it for it in ratios if it)))
    width, bottom = LABEL_WIDTH + round(UNIT_WIDTH * max(it for _, it in bars)) + 60, TOP + ROW_HEIGHT * len(bars)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}" font-family="sans-serif" font-size="13">'
    )
    print('<rect width="100%" height="100%" fill="white"/>')
    print(
        f'<text x="10" y="22" font-weight="bold">Speed over the peer, geometric mean, {escape(times["device"])}</text>'
    )
    for number, (label, ratio) in enumerate(bars):
        y, length = TOP + ROW_HEIGHT * number, round(UNIT_WIDTH * ratio)
        print(f'<text x="{LABEL_WIDTH - 8}" y="{y + 13}" text-anchor="end">{escape(label)}</text>')
        print(f'<rect x="{LABEL_WIDTH}" y="{y}" width="{length}" height="17" fill="#3b6ea5"/>')
        print(f'<text x="{LABEL_WIDTH + max(length, UNIT_WIDTH) + 6}" y="{y + 13}">{ratio:.2f}×</text>')
    print(f'<path d="M{LABEL_WIDTH + UNIT_WIDTH} {TOP - 6}V{bottom}" stroke="black" stroke-dasharray="3"/>\n</svg>')


if __name__ == "__main__":
    main()
