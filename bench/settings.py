"""The candidates for tlc's side of each row; the fastest one that is right counts.

A key is a shell pattern for SUITE/ROW (`run.py all --list` prints them), and a row gets the lists of every key that
matches. A candidate is a file, in examples/ or by its path, and its constants. NAME=A|B stands for two candidates.
The row adds the constants that define its problem, such as T, D and CAUSAL. `--sweep` adds SWEEP to DEFAULT.
"""

HOPPER = ["gemm_sm90.tl", "gemm_sm90_split.tl"]
DEFAULT = {
    "gemm_sm80/*": [
        "gemm.tl BM=128 BN=256 BK=64 STAGES=3|4 WM=2 WN=4",
        "gemm.tl BM=256 BN=128 BK=64 STAGES=3 WM=4 WN=2",
        "gemm.tl BM=128 BN=128 BK=64 STAGES=3 WM=2 WN=2",
    ],
    "gemm_types/*": ["gemm_types.tl"],
    "gemm_sm90/*": HOPPER,
    "gemm_untuned/*": HOPPER,
    "gemm_odd/*": HOPPER,
    "gemm_8bit/e4m3": ["gemm_sm90_fp8.tl"],
    "gemm_8bit/s8": ["gemm_sm90_s8.tl"],
    "attention/*": ["attention.tl"],
    "attention_sm90/*": ["attention_sm90.tl"],
    "decode/*": ["decode_attention.tl"],
    "int4/*": ["gemm_int4.tl"],
    "fused/gelu-*": ["gemm_bias_gelu.tl"],
    "fused/swiglu-*": ["swiglu.tl"],
    "grouped/*": ["grouped_gemm.tl"],
    "rows/softmax-*": ["softmax.tl"],
    "rows/rms_norm-*": ["rms_norm.tl"],
    "rows/transpose-*": ["transpose.tl"],
    "block/*": ["gemm_sm90.tl + rms_norm.tl + attention_sm90.tl D=128 CAUSAL=1 + swiglu.tl"],
}

HOPPER_SWEEP = ["gemm_sm90.tl BM=128 BN=256 STAGES=3|4", "gemm_sm90.tl BM=128 BN=64|128|192 STAGES=4|5"]
SWEEP = {
    "gemm_sm80/*": [
        "gemm.tl BM=128 BN=256 BK=32 STAGES=3|4|6 WM=2 WN=4",
        "gemm.tl BM=256 BN=128 BK=32|64 STAGES=4 WM=4 WN=2",
        "gemm.tl BM=128 BN=128 BK=32 STAGES=4|5 WM=2 WN=2",
        "gemm.tl BM=128 BN=192 BK=64 STAGES=3|4 WM=2 WN=4",
    ],
    "gemm_types/*": ["gemm_types.tl BM=64|128 BN=64|128|256"],
    "gemm_sm90/*": HOPPER_SWEEP,
    "gemm_untuned/*": HOPPER_SWEEP,
    "gemm_odd/*": HOPPER_SWEEP,
    "gemm_8bit/e4m3": ["gemm_sm90_fp8.tl BN=128|256 STAGES=3|4"],
    "gemm_8bit/s8": ["gemm_sm90_s8.tl BN=128|256 STAGES=3|4"],
    "attention/*": ["attention.tl BM=64|128 BN=32|64|128"],
    "attention_sm90/*": ["attention_sm90.tl BN=64|128|176"],
    "fused/gelu-*": ["gemm_bias_gelu.tl BN=128|256 STAGES=3|4"],
    "fused/swiglu-*": ["swiglu.tl BN=64|128 STAGES=3|4"],
    "grouped/*": ["grouped_gemm.tl BN=128|256 STAGES=3|4"],
}
