"""The tuner on the mock driver, where the candidate with the fewest blocks is the fastest."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

TUNE = [os.environ["TLRUN"], "tuned.tl", "--tune"]
WINNER = "200.00 us with -D TILE=1024 -D WRONG=0\n"


@pytest.fixture(autouse=True)
def on_mock(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "mock/tuned.tl", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", os.environ["BUILD"] + "/mock")
    monkeypatch.setenv("TLC_CACHE_DIR", "cache/deep")


def tune(*words):
    return subprocess.check_output([*TUNE, *words], text=True)


def test_wrong_and_uncompilable_candidates_are_dropped_and_the_winner_runs():
    x = np.arange(2000, dtype=np.float32)
    np.save("x.npy", x)
    report = tune("X=x.npy", "Y=y.npy")
    assert "dropped  TILE=1024 WRONG=1: its Y differs" in report
    assert "dropped  TILE=0 WRONG=0: tuned.tl:4" in report
    assert report.count("dropped") == 5 and report.endswith("fastest: " + WINNER)
    assert (np.load("y.npy") == 2 * x).all()


SUM_OF_SQUARES = """
const TILE = 64 tune(64, 1024);
kernel k(X: {0}[N], inout Y: {1}[1]) grid({2}) threads(32) {{
    let x = {1}(tile(X, TILE, block.x));
    atomic_add(Y[0], reduce_sum(x * x));
}}
"""


@pytest.mark.parametrize("types", [("f32", "f32"), ("bf16", "f32"), ("f64", "f64"), ("s32", "s32")])
def test_a_candidate_may_sum_in_another_order_but_not_lose_data(types):
    Path("tuned.tl").write_text(SUM_OF_SQUARES.format(*types, "ceil_div(N, TILE)"))
    assert "dropped" not in tune("N=32832")
    Path("tuned.tl").write_text(SUM_OF_SQUARES.format(*types, "N / TILE"))
    assert "dropped  TILE=1024: its Y differs" in tune("N=32832")


def test_an_input_of_zeros_hides_no_wrong_candidate():
    np.save("x.npy", np.zeros(2000, dtype=np.float32))
    assert tune("X=x.npy", "Y=y.npy").endswith("fastest: " + WINNER)
    assert not np.load("y.npy").any()


def test_a_huge_element_excuses_no_error_in_the_others():
    x = np.ones(2000, dtype=np.float32)
    x[0] = np.inf
    np.save("x.npy", x)
    Path("tuned.tl").write_text(Path("tuned.tl").read_text().replace("x * f32(2 + WRONG)", "min(x + WRONG, 1e30)"))
    assert "dropped  TILE=1024 WRONG=1: its Y differs" in tune("X=x.npy")


def test_a_winner_is_remembered_for_one_source_and_shape():
    assert "remembered" not in tune("N=2000")
    assert tune("N=2000") == "fastest (remembered): " + WINNER
    assert "remembered" not in tune("N=2000", "--retune") + tune("N=2001") + tune("N=2000", "-D", "WRONG=0")
    with open("tuned.tl", "a") as file:
        file.write("// changed\n")
    assert "remembered" not in tune("N=2000")


def test_a_defined_constant_is_not_tuned():
    assert tune("N=2000", "-D", "TILE=512").endswith("400.00 us with -D WRONG=0\n")


def test_a_damaged_entry_is_rebuilt():
    tune("N=2000")
    (entry,) = Path("cache/deep").iterdir()
    whole = entry.read_bytes()
    for damaged in b"", whole[:-3], b"0" + whole[1:], bytes(range(256)):
        entry.write_bytes(damaged)
        assert tune("N=2000").endswith("fastest: " + WINNER) and entry.read_bytes() == whole


def test_processes_share_a_cache():
    processes = [subprocess.Popen([*TUNE, "N=2000"], stdout=subprocess.PIPE, text=True) for _ in range(6)]
    assert all(process.communicate()[0].endswith(WINNER) for process in processes)
    assert len(os.listdir("cache/deep")) == 1 and "remembered" in tune("N=2000")


def test_a_cache_that_cannot_be_written_is_no_error():
    Path("cache").touch()
    assert tune("N=2000").endswith(WINNER)
