"""The candidates for tlc's side of each row; the fastest one that is right counts.

A key is a shell pattern for SUITE/ROW (`run.py all --list` prints them), and a row gets the lists of every key that
matches. A candidate is a file, in examples/ or by its path, and its constants. NAME=A|B stands for two candidates.
The row adds the constants that define its problem, such as T, D and CAUSAL. `--sweep` adds SWEEP to DEFAULT.
"""

LARGE = ["gemm_sm90.tl CM=1|2", "gemm_sm90.tl CM=1 OVERLAP=0"]
FEW_ROWS = [
    "gemm_sm90.tl BM=64 BN=128 BK=128 CM=1 STREAM_B=1",
    "gemm_sm90.tl BM=64 BN=64 BK=128 STAGES=6 CM=1 STREAM_B=1",
]
UNEVEN = ["gemm_sm90.tl BM=256 BN=144|160 CM=1 CN=2", "gemm_sm90.tl BM=192 BN=192|208 CM=2", "gemm_sm90.tl BN=208|224"]
DEFAULT = {
    "gemm_sm80/*": ["gemm.tl STAGES=3|4", "gemm.tl BM=256 BN=128 WM=4 WN=2"],
    "gemm_types/s8": ["gemm_types.tl"],
    "gemm_types/b1": ["gemm_types.tl"],
    "gemm_types/tf32": ["gemm_types.tl arch=sm_90a BN=256 WARPS=8 STAGES=4"],
    "gemm_types/f64": ["gemm_types.tl arch=sm_90 BN=64|128 STAGES=4"],
    "gemm_types/f32": ["gemm_f32.tl"],
    "gemm_sm90/[248]0*": LARGE,
    "gemm_sm90/8192*": LARGE,
    "gemm_sm90/1024*": ["gemm_sm90.tl BM=64 BN=128 STAGES=8 CM=1 OVERLAP=0"],
    "gemm_sm90/1[26]*": FEW_ROWS,
    "gemm_sm90/256*": ["gemm_sm90_split.tl", "gemm_sm90_split.tl BK=64 STAGES=12"],
    "gemm_untuned/*": [
        *LARGE,
        *UNEVEN,
        FEW_ROWS[0],
        "gemm_sm90.tl BM=64 STAGES=5 CM=1 STREAM_B=1",
        "gemm_sm90_split.tl BM=128 BN=96|128 BK=64 SPLITS=2|3",
        "gemm_sm90_split.tl BM=128 BN=192 BK=64 STAGES=5 SPLITS=5",
    ],
    "gemm_odd/*": [*LARGE, *UNEVEN, "gemm_sm90.tl BN=208 STRIP=208"],
    "gemm_8bit/e4m3": ["gemm_sm90_fp8.tl"],
    "gemm_8bit/s8": ["gemm_sm90.tl T=s8"],
    "attention/*": ["attention.tl", "attention.tl BM=64 BN=64"],
    "attention_sm90/*": ["attention_sm90.tl"],
    "attention_sm90/d64*": ["attention_sm90.tl STAGES=3", "attention_sm90.tl GROUPS=3 BN=96 STAGES=4 TURNS=1"],
    "decode/*": ["decode_attention.tl CHUNK=16|64"],
    "int4/*": ["gemm_int4.tl"],
    "int4/[1248]x*": ["gemm_int4.tl BM=8"],
    "int4/16x*": ["gemm_int4.tl STAGES=4|6", "gemm_int4.tl BK=256 WK=2 WN=4 STAGES=10"],
    "fused/gelu-*": ["gemm_bias_gelu.tl CM=1|2"],
    "fused/swiglu-*": ["swiglu.tl CM=1|2"],
    "grouped/*": ["grouped_gemm.tl"],
    "rows/softmax-*": ["softmax.tl"],
    "rows/softmax-*x[13][23]???*": ["softmax.tl TILE=16384|32768 THREADS=512"],
    "rows/rms_norm-*x[13][23]???*": ["rms_norm.tl TILE=16384 THREADS=512"],
    "rows/rms_norm-*": ["rms_norm.tl"],
    "rows/softmax-*x9999": ["softmax.tl TILE=4096 THREADS=128"],
    "rows/softmax-*x50257": ["softmax.tl TILE=16384 THREADS=512"],
    "rows/softmax-*x131072": ["softmax.tl TILE=32768 THREADS=1024"],
    "rows/rms_norm-*x9999": ["rms_norm.tl TILE=4096"],
    "rows/transpose-*": ["transpose.tl GROUP=8|32|128", "transpose.tl BM=256 BN=32 PAD=2 GROUP=128"],
    "extra/cross_entropy-*": ["cross_entropy.tl", "cross_entropy.tl BN=16384|8192 THREADS=1024|256"],
    "extra/conv2d-*x128": ["conv2d.tl BI=16 BP=4 BQ=4 BN=128 CM=1|2", "conv2d.tl BI=8 BP=4 BQ=4 BN=128 STAGES=6"],
    "extra/conv2d-*x512": ["conv2d.tl CM=1|2", "conv2d.tl BI=4 BN=128"],
    "extra/layer_norm*x1024": ["layer_norm_backward.tl BM=8|4 BN=1024"],
    "extra/layer_norm*x4096": ["layer_norm_backward.tl BM=1|2 STAGES=4|6"],
    "block/*": ["gemm_sm90.tl + rms_norm.tl + attention_sm90.tl D=128 CAUSAL=1 + swiglu.tl"],
}

SWEEP = {
    "rows/softmax-*": ["softmax.tl THREADS=512"],
    "rows/rms_norm-*": ["rms_norm.tl THREADS=512"],
    "gemm_sm80/*": ["gemm.tl BK=32 STAGES=4|6", "gemm.tl BM=128 BN=128 WN=2"],
    "gemm_sm90/[248]0*": UNEVEN,
    "attention_sm90/d128*": ["attention_sm90.tl TURNS=1"],
}
