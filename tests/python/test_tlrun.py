"""The tlrun command and its .npy files, on the simulator and on the mock driver."""

import io
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

KERNELS = str(Path(__file__).parents[1] / "mock/kernels.ptx")
MOCK = {"LD_LIBRARY_PATH": os.environ["BUILD"] + "/mock"}
SCALE = (KERNELS, "--kernel", "scale", "X=x.npy", "Y=y.npy", "factor=-2")
x = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", x)


def tlrun(*words, status=0, environment=MOCK, **options):
    command = [os.environ["TLRUN"], *words]
    result = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<f2"])
@pytest.mark.parametrize("order", "CF")
def test_any_kind_of_npy_gives_the_same_result(version, dtype, order):
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x.astype(dtype, order=order), version)
    tlrun(*SCALE, "--device", "cpu")
    y = np.load("y.npy")
    assert y.dtype == np.float32 and y.flags.c_contiguous and (y == -2 * x).all()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_bf16_is_rounded_and_saved_as_f32_and_inout_is_written_back(device):
    np.save("x.npy", np.array([1 + 2.0**-8, 1 + 3 * 2.0**-8, -7, 0]))
    np.save("count.npy", np.array([10], np.int32))
    tlrun(KERNELS, "--kernel=narrow", "--device", device, "X=x.npy", "Y=y.npy", "Count=count.npy")
    assert np.load("y.npy").dtype == np.float32 and np.load("y.npy").tolist() == [1, 1 + 2.0**-6, -7]
    assert np.load("count.npy").tolist() == [13]


def test_a_truncated_file_is_refused_by_name():
    whole = Path("x.npy").read_bytes()
    for size in 0, 5, 9, 40, 127, 128, len(whole) - 1:
        Path("x.npy").write_bytes(whole[:size])
        assert "X: x.npy is " in tlrun(*SCALE, status=1)
    assert os.listdir() == ["x.npy"]


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (x.astype(np.int32), "X must have type f32, not s32"),
        (x.astype(np.complex64), "X: x.npy holds elements of type 'c8'"),
        (np.zeros(2, [("shape", "f4")]), "X: x.npy holds elements of type"),
        (x[0], "X must have rank 2"),
        (np.float32(1), "X must have rank 2"),
    ],
)
def test_a_wrong_array_is_refused_and_the_old_output_stays(array, text):
    np.save("x.npy", array)
    Path("y.npy").write_text("old")
    assert text in tlrun(*SCALE, status=1)
    assert Path("y.npy").read_text() == "old"


def test_a_vast_shape_is_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (1 << 40, 1 << 40)})
    Path("x.npy").write_bytes(header.getvalue())
    assert "its shape is too large" in tlrun(*SCALE, status=1)


def test_an_empty_array_gives_an_empty_result():
    np.save("x.npy", x[:0])
    tlrun(*SCALE)
    assert np.load("y.npy").shape == (0, 4)


def test_no_output_is_replaced_unless_all_can_be():
    def allow_the_first_output_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (258, 258))

    np.save("x.npy", x[0, :1])
    np.save("count.npy", np.array([10], np.int32))
    Path("y.npy").write_text("old")
    words = KERNELS, "--kernel=narrow", "X=x.npy", "Count=count.npy"
    assert "cannot write count.npy" in tlrun(*words, "Y=y.npy", status=1, preexec_fn=allow_the_first_output_only)
    assert "cannot write absent/y.npy" in tlrun(*words, "Y=absent/y.npy", status=1)
    assert Path("y.npy").read_text() == "old" and np.load("count.npy").tolist() == [10]
    assert sorted(os.listdir()) == ["count.npy", "x.npy", "y.npy"]


def test_auto_says_which_device_it_took():
    assert "device: gpu, Mock GPU (sm_90)" in tlrun(*SCALE)
    Path("libcuda.so.1").touch()  # a driver that cannot be opened
    no_driver = {"LD_LIBRARY_PATH": "."}
    assert "device: cpu, the simulator; no NVIDIA driver" in tlrun(*SCALE, environment=no_driver)
    assert "no NVIDIA driver" in tlrun(*SCALE, "--device=gpu", status=1, environment=no_driver)
    assert "--bench needs a GPU" in tlrun(*SCALE, "--bench", status=1, environment=no_driver)
    assert "too old for the target sm_80" in tlrun(*SCALE, status=1, environment={**MOCK, "MOCK_CAPABILITY": "75"})


def test_bench_makes_up_what_is_left_out():
    report = tlrun(KERNELS, "--kernel=scale", "--bench", "M=5", "N=20")
    assert "scale(X: f32[5,20], Y: f32[5,20], factor=1)\nentry scale: median 10000.00 us" in report
    assert "--bench needs a GPU" in tlrun(*SCALE, "--bench", "--device=cpu", status=1)


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ((), 2, "no .ptx or .tl file"),
        (("kernel.cubin",), 2, "must be a .ptx or .tl file, not kernel.cubin"),
        (("X=x.npy", KERNELS), 2, "must be a .ptx or .tl file, not X=x.npy"),
        ((*SCALE, "--fast"), 2, "unknown option --fast"),
        ((*SCALE, "--device", "tpu"), 2, "auto, gpu or cpu"),
        ((*SCALE, "-D", "A=1"), 2, "need a .tl file"),
        ((*SCALE, "x.npy"), 2, "expected NAME=VALUE"),
        ((KERNELS,), 1, "the file has: scale, narrow, tiled"),
        (SCALE[:-1], 1, "factor is missing"),
        ((*SCALE[:-1], "factor=two"), 1, "factor must be a number"),
        ((*SCALE, "X=x.npy"), 1, "X is given twice"),
        ((*SCALE, "W=1"), 1, "no parameter or extent named W"),
        ((*SCALE, "M=9"), 1, "but M is 9"),
        (("absent.ptx",), 1, "cannot read absent.ptx"),
    ],
)
def test_bad_usage_and_bad_input(words, status, text):
    assert text in tlrun(*words, status=status)


def test_a_large_product_gets_aligned_copies_of_its_odd_operands():
    rng = np.random.default_rng(1)
    a, b = rng.integers(-3, 4, (2, 512, 17)).astype(np.float16)
    np.save("a.npy", a)
    np.save("b.npy", b)
    gemm = str(Path(__file__).parents[2] / "examples/gemm_sm90.tl")
    words = (gemm, "-D", "T=f16", "-D", "CM=1", "A=a.npy", "B=b.npy", "C=c.npy", "--bench")
    assert "gemm$general" not in tlrun(*words, "--device", "gpu")
    tlrun(*words[:-1], "--device", "gpu")
    assert (np.load("c.npy") == a @ b.T).all()
