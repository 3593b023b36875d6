"""Listing, estimating and pinning a kernel's entries."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tlc


@pytest.fixture
def twice():
    text = (Path(__file__).parents[1] / "mock/version1.ptx").read_text().replace("tlc-ptx 1", "tlc-ptx 2")
    return tlc.Module(text.replace("when(1)", 'when(1) cost(M * 500) schedule("B=2")')).twice


def test_estimates_say_what_applies_and_what_would_run(twice):
    assert [(it.name, it.schedule) for it in twice.entries] == [("twice", ""), ("twice$general", "B=2")]
    estimates = twice.estimate(np.ones((3, 5), np.float32))
    assert [(it.applies, it.chosen, it.seconds) for it in estimates] == [(False, False, None), (True, True, 1.5e-6)]


def test_a_pinned_entry_runs_or_refuses(twice):
    x = np.ones((3, 5), np.float32)
    assert (twice.pin(twice.entries[1])(x) == 2).all()
    with pytest.raises(tlc.ArgumentError, match="the entry twice does not take"):
        twice.pin("twice")(x)
    with pytest.raises(tlc.ArgumentError, match="no entry is named thrice"):
        twice.pin("thrice")


def test_a_check_also_runs_the_entries_that_are_not_chosen(tmp_path):
    source = tmp_path / "k.tl"
    source.write_text("""
        kernel k(X: f32[N], out Y: f32[N]) threads(32) { print("ran"); copy(tile(X, 128, 0), tile(Y, 128, 0)); }
        check k(N=128) { aligned; Y[i] = X[i]; }
    """)
    output = subprocess.check_output([os.environ["TLRUN"], "--check", "--device", "cpu", source], text=True)
    assert output.count("ran\n") == len(tlc.load(source).k.entries) == 2
