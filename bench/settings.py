"""The candidates for tlc's side of each row; the fastest one that is right counts.

A key is a shell pattern for SUITE/ROW (`run.py all --list` prints them), and a row gets the lists of every key that
matches. A candidate is a file, in examples/ or by its path, and its constants. NAME=A|B stands for two candidates.
The row adds the constants that define its problem, such as T, D and CAUSAL. `--sweep` adds SWEEP to DEFAULT.
"""

BIG = ["gemm_sm90.tl", "gemm_sm90.tl CM=1", "gemm_sm90.tl BM=256 BN=128 CM=1 CN=2", "gemm_sm90.tl BN=192|128 CM=1|2"]
SMALL = ["gemm_sm90.tl BM=64 BN=64|128 STAGES=8 CM=1 CN=1|2", "gemm_sm90.tl BM=128 BN=64 STAGES=8 CM=1 CN=1|2"]
SPLIT = ["gemm_sm90_split.tl SPLITS=2|8 CM=1|2 CN=2", "gemm_sm90_split.tl BM=128 BN=128 STAGES=6 SPLITS=2|4|32"]
DEFAULT = {
    "gemm_sm80/*": [
        "gemm.tl BM=128 BN=256 BK=64 STAGES=3|4 WM=2 WN=4",
        "gemm.tl BM=256 BN=128 BK=64 STAGES=3 WM=4 WN=2",
        "gemm.tl BM=128 BN=128 BK=64 STAGES=3 WM=2 WN=2",
    ],
    "gemm_types/*": ["gemm_types.tl"],
    "gemm_types/[stb][8f1]*": ["gemm_types.tl BN=256 WARPS=8"],
    "gemm_types/f32": ["gemm_types.tl BLOCKS=2", "gemm_types.tl BN=256 BK=16|32", "gemm_types.tl BN=64 WARPS=4 BLOCKS=3"],
    "gemm_types/f64": ["gemm_types.tl BN=128 WARPS=8 STAGES=4"],
    "gemm_sm90/[248]0*": BIG,
    "gemm_sm90/8192*": BIG[:3],
    "gemm_sm90/1*": SMALL,
    "gemm_sm90/1[26]*": ["gemm_sm90_split.tl BN=128 SPLITS=2", "gemm_sm90_split.tl BM=128 BN=128 STAGES=6 SPLITS=2"],
    "gemm_sm90/256*": [*SPLIT, "gemm_sm90_split.tl", "gemm_sm90_split.tl BN=128 SPLITS=16 CM=1|2"],
    "gemm_untuned/*": BIG + SMALL + SPLIT,
    "gemm_odd/*": BIG[:2],
    "gemm_8bit/e4m3": ["gemm_sm90_fp8.tl BN=128|192|256"],
    "gemm_8bit/s8": ["gemm_sm90.tl T=s8"],
    "attention/*": ["attention.tl WARPS=4|8", "attention.tl BM=64 WARPS=4", "attention.tl BN=128"],
    "attention_sm90/*": ["attention_sm90.tl TURNS=0|1 STAGES=2"],
    "attention_sm90/d128*": ["attention_sm90.tl BN=144|160"],
    "attention_sm90/d64*": ["attention_sm90.tl GROUPS=3 TURNS=0|1 STAGES=3"],
    "decode/*": ["decode_attention.tl CHUNK=16|64 STAGES=2|3"],
    "int4/*": ["gemm_int4.tl WN=2|4", "gemm_int4.tl BN=32 WN=1|2 STAGES=4", "gemm_int4.tl BK=1024 WK=8 STAGES=3"],
    "fused/gelu-*": ["gemm_bias_gelu.tl"],
    "fused/swiglu-*": ["swiglu.tl"],
    "grouped/*": ["grouped_gemm.tl BN=128|256"],
    "rows/softmax-*x819?": ["softmax.tl THREADS=256|512"],
    "rows/softmax-*x128": ["softmax.tl BN=128 BM=32|64"],
    "rows/softmax-*x32768": ["softmax.tl BN=32768 THREADS=512|1024"],
    "rows/rms_norm-*x819?": ["rms_norm.tl THREADS=256|512"],
    "rows/rms_norm-*x128": ["rms_norm.tl BN=128 BM=32|64"],
    "rows/rms_norm-*x32768": ["rms_norm.tl BN=32768|8192 THREADS=1024"],
    "rows/transpose-*": ["transpose.tl", "transpose.tl BM=128 BN=128 THREADS=256"],
    "block/*": ["gemm_sm90.tl + rms_norm.tl BN=2048 + attention_sm90.tl D=128 CAUSAL=1 + swiglu.tl"],
}

SWEEP: dict[str, list[str]] = {}
