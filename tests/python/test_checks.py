"""Faults that random inputs alone would not show. Each kernel passes its check, and fails it after one edit."""

import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def check(tmp_path):
    def run(source, *words):
        (tmp_path / "k.tl").write_text(source)
        command = [os.environ["TLRUN"], "k.tl", "--check", "--device", "cpu", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def extreme(element, reduced, formula):
    return f"""
        kernel k(X: {element}[M,N], W: {element}[N], out Y: {element}[M]) grid(M) threads(128) {{
            let (x, w) = (tile(X[block.x,_], 128, 0), tile(W, 128, 0));
            Y[block.x] = {reduced};
        }}
        check k(M=3, N=100) {{ Y[m] = {formula}; }}"""


def atomic(name, statement=""):
    return f"""
        kernel k(X: f32[M,64], out Y: f32[64]) grid(1) threads(64) {{
            Y = X[0,_];
            for m in 0..M {{ atomic_{name}(Y, X[m,_]); }}
        }}
        check k(M=5) {{ {statement} Y[i] = {name}(m, X[m,i]); }}"""


def long_sum(element, result, rows, length, term="X[m,j] * X[m,j]", statement=""):
    return f"""
        kernel k(X: {element}[M,N], out Y: {result}[M]) grid(M) threads(128) {{
            reg s: f32[1024] = 0;
            for j in 0..ceil_div(N, 1024) {{
                let x = f32(tile(X[block.x,0..N], 1024, j));
                s += {term.replace("X[m,j]", "x")};
            }}
            Y[block.x] = {result}(reduce_sum(s));
        }}
        check k(M={rows}, N={length}) {{ {statement} Y[m] = sum(j, {term}); }}"""


def elementwise(element, result, value, statement=""):
    return f"""
        kernel k(X: {element}[64], out Y: {result}[64]) grid(1) threads(32) {{ Y = {value}; }}
        check k() {{ {statement} Y[j] = {value.replace("X", "X[j]")}; }}"""


def masked(element, name, value, formula, identity):
    return extreme(element, f"reduce_{name}(where(arange(128) < N, {value}, {identity}))", f"{name}(j, {formula})")


VARIANCE = """
    kernel k(X: bf16[M,N], out Y: bf16[M]) grid(M) threads(128) {
        let x = f32(tile(X[block.x,_], 1024, 0));
        let centred = where(arange(1024) < N, x - reduce_sum(x) / f32(N), 0);
        Y[block.x] = bf16(reduce_sum(centred * centred));
    }
    check k(M=3, N=1000) {
        let centred[m,j] = X[m,j] - sum(t, X[m,t]) / f32(N);
        Y[m] = sum(j, centred[m,j] * centred[m,j]);
    }"""
UNMASKED = ("< N", "< 128")
LOSES_LAST = ("0..N]", "0..N - 1]")
UNINITIALISED = ("Y = X[0,_];", "")
FAULTS = {
    "unmasked max": (masked("f32", "max", "x", "X[m,j]", "-inf"), *UNMASKED),
    "unmasked min": (masked("f16", "min", "x", "X[m,j]", "inf"), *UNMASKED),
    "unmasked max of a negation": (masked("f32", "max", "-x", "-X[m,j]", "-inf"), *UNMASKED),
    "unmasked max of a product": (masked("f32", "max", "x * w", "X[m,j] * W[j]", "-inf"), *UNMASKED),
    "unmasked max of integers": (masked("s32", "max", "x", "X[m,j]", "-1000"), *UNMASKED),
    "unmasked variance": (VARIANCE, "< N", "< 1024"),
    "uninitialised max": (atomic("max"), *UNINITIALISED),
    "uninitialised min": (atomic("min"), *UNINITIALISED),
    "uninitialised max, aligned": (atomic("max", "aligned;"), *UNINITIALISED),
    "uninitialised min, aligned": (atomic("min", "aligned;"), *UNINITIALISED),
    "lost square": (long_sum("f32", "f32", 16, 8192), *LOSES_LAST),
    "lost square of one sum": (long_sum("f32", "f32", 1, 1500), *LOSES_LAST),
    "lost square in bf16": (long_sum("bf16", "bf16", 2, 8192), *LOSES_LAST),
    "lost first square in f16": (long_sum("f16", "f16", 2, 5000), "0..N]", "1..N]"),
    "lost term of a range": (long_sum("f32", "f32", 1, 40000, "X[m,j]", "X in 0..1;"), *LOSES_LAST),
    "lost term, stated tolerance": (long_sum("f32", "f32", 2, 8192, statement="tolerance(0, 0.002);"), *LOSES_LAST),
    "truncated quotient": (
        elementwise("f64", "s32", "s32(X / 49)", "X[j] = 49 * (j + 1);"),
        "X / 49",
        "X * (1.0 / 49)",
    ),
    "tie in a comparison": (elementwise("f32", "bool", "X > 0.5", "X[j] = j / 8.0;"), "X > 0.5", "X >= 0.5"),
    "missing epsilon": (elementwise("bf16", "bf16", "X * rsqrt(X * X + 1e-12)"), " + 1e-12", ""),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught(check, name):
    source, right, wrong = FAULTS[name]
    result = check(source)
    assert result.returncode == 0, result.stderr
    result = check(source.replace(right, wrong, 1))
    assert result.returncode == 1 and "error: Y[" in result.stderr, result.stderr


@pytest.mark.parametrize(
    ("right", "wrong"), [("rsqrt", "1.02 * rsqrt"), ("rsqrt", "0.98 * rsqrt"), ("f32(N)", "f32(N - 1)"), (" + eps", "")]
)
def test_the_check_of_rms_norm_catches(check, right, wrong):
    kernel, start, checks = (EXAMPLES / "rms_norm.tl").read_text().partition("\ncheck ")
    assert kernel.count(right) == 1
    source = kernel.replace(right, wrong) + start + checks
    result = check(source)
    assert result.returncode == 1 and "error: Y[" in result.stderr, result.stderr


COPY = "kernel k(X: f16[N], out Y: f32[N]) grid(1) threads(32) { tile(Y, 32, 0) = f32(tile(X, 32, 0)) * 0; }\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("check k(N=5) { Y[i] = where(i < 0, X[i], undefined); }", "compared nothing"),
        ("check k(N=0) { Y[i] = X[i]; }", "compared nothing"),
        ("check k(N=5) { Y[i] = X[i]; tolerance(100); }", "all zeros would pass"),
        ("check k(N=5) { Y[i] = X[i] * 1e-9; }", "all zeros would pass"),
        ("check k(N=5) { X[i] = 1000; Y[i] = X[i] * 1e-8; }", "Y[0] is 0"),
    ],
)
def test_zeros_do_not_pass_for_want_of_a_comparison(check, text, message):
    result = check(COPY + text)
    assert result.returncode == 1 and message in result.stderr, result.stderr


def test_the_report_says_what_was_left_out(check):
    source = COPY + COPY.replace(" k(", " other(") + "check k(N=5) { Y[i] = where(i < 2, 0, undefined); }"
    assert check(source).stdout == "k.tl:3: k(N=5): ok, 2 of 5 elements\nk.tl:2: other has no check\n"
    assert "other" not in check(source, "--kernel", "k").stdout


def with_open_constants(first, second, fault):
    return f"""
        const A = tune({first});
        const B = tune({second});
        kernel k(X: f32[N], out Y: f32[N]) grid(ceil_div(N, A * B)) {{
            assert A != 3;
            assert A != 5 || N % 2 == 0;
            copy(tile(X, A * B, block.x) + f32({fault}), tile(Y, A * B, block.x));
        }}
        kernel other(out Z: s32[1]) threads(32) {{ Z[0] = 1; }}
        check k(N=301) {{ Y[i] = X[i]; }}
    """


@pytest.mark.parametrize("a", [1, 2, 4, 8])
@pytest.mark.parametrize("b", [32, 64, 128])
def test_each_of_a_few_combinations_of_open_constants_runs(check, a, b):
    result = check(with_open_constants("1, 2, 4, 8", "32, 64, 128", f"A == {a} && B == {b}"))
    assert result.returncode == 1 and f"A={a} B={b}" in result.stderr


@pytest.mark.parametrize("b", range(32, 257, 32))
def test_among_many_combinations_each_candidate_runs(check, b):
    result = check(with_open_constants("1, 2, 4, 8", "32, 64, 96, 128, 160, 192, 224, 256", f"B == {b}"))
    assert result.returncode == 1 and f"B={b}" in result.stderr


def test_a_candidate_that_an_assert_rules_out_is_passed_over(check):
    source = with_open_constants("1, 3, 5", "32, 64", "A > 1")
    assert ", 3 of 4 candidates" in check(source).stdout
    assert "A=5" in check(source, "N=300").stderr
