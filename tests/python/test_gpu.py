"""The Python package with PyTorch, CuPy and JAX. A test is skipped where its framework is absent.

With no GPU, those that do not need one run on the simulator.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tlc

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the frameworks share the GPU here
PLAIN = Path(__file__).parents[1] / "mock/kernels.ptx"
plain = tlc.load(PLAIN)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        yield torch


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.cuda


def test_torch_outputs_slices_and_parameters(torch):
    x = torch.nn.Parameter(torch.randn(5, 9))
    assert torch.equal(plain.scale(x, factor=2), 2 * x)
    y = torch.zeros(5, 9)
    plain.scale(x[1::2, 1:], y[:2, :8], -1)
    assert torch.equal(y[:2, :8], -x[1::2, 1:]) and not y[2:].any() and not y[:, 8].any()
    assert plain.scale(x[:0], factor=1).shape == (0, 9)


def test_torch_types_are_told_apart(torch):
    names = {"float64": "f64", "float16": "f16", "bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}
    names |= {"int8": "s8", "int64": "s64", "uint8": "u8", "uint16": "u16", "bool": "bool"}
    for dtype, name in names.items():
        with pytest.raises(tlc.ArgumentError, match=f"X must have type f32, not {name}$"):
            plain.scale(torch.empty(2, 2, dtype=getattr(torch, dtype)), factor=1)


def test_torch_errors_name_the_parameter(torch):
    x = torch.randn(4, 4)
    for y, text in [
        (x, "Y is written, and overlaps X"),
        (torch.empty(4, 5), "N is 4, from X"),
        (torch.empty(4, 4).T, r"Y\[M, N\] must have stride 1"),
        (torch.empty(4).expand(4, 4), "Y is written, but its strides"),
        (torch.empty(4, 4, dtype=torch.complex64), "Y cannot be used: .* complex64"),
        (torch.empty(4, 4, dtype=torch.float8_e4m3fnuz), "Y cannot be used: .* float8_e4m3fnuz"),
        (torch.empty(4, 4, device="meta"), "Y cannot be used: .* 'meta'"),
        (torch.eye(4, device="cpu").to_sparse(), "Y cannot be used"),
        (torch._neg_view(torch.empty(4, 4)), "Y cannot be used: it is a negated view"),
    ]:
        with pytest.raises(tlc.ArgumentError, match=text):
            plain.scale(x, y, 1)


def test_a_tensor_on_the_wrong_device_is_named(torch, cuda):
    with pytest.raises(tlc.ArgumentError, match="Y is on the CPU, but X is on GPU 0"):
        plain.scale(torch.ones(2, 2), torch.ones(2, 2, device="cpu"), 1)


def test_the_current_stream_is_used(torch, cuda):
    x, y = torch.zeros(2, 8, 8)
    plain.scale(x, y, 1)
    cuda.synchronize()
    with cuda.stream(cuda.Stream()):
        cuda._sleep(200_000_000)  # a launch on any other stream would overtake the fill
        x.fill_(3)
        plain.scale(x, y, 2)
        assert (y == 6).all()


def test_threads_with_no_context_launch(torch, cuda):
    x, results = torch.ones(4, 4), torch.zeros(4, 4, 4)
    threads = [threading.Thread(target=plain.scale, args=(x, y, i + 1)) for i, y in enumerate(results)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results.mean((1, 2)).tolist() == [1, 2, 3, 4]


def test_a_graph_captures_a_first_launch(torch, cuda):
    x, graph = torch.ones(3, 5), cuda.CUDAGraph()
    with cuda.graph(graph):
        y = tlc.Module(plain.ptx + "// not loaded before\n").scale(x, factor=2)  # the module is dropped at once
    x.fill_(4)
    graph.replay()
    assert (y == 8).all()


def test_scratch_is_zeroed_for_each_launch_and_each_replay(torch, cuda):
    tickets, graph = torch.empty(300, dtype=torch.int32), cuda.CUDAGraph()
    plain.tickets(tickets)
    with cuda.graph(graph):
        plain.tickets(tickets)
    for run in graph.replay, graph.replay, lambda: plain.tickets(tickets), graph.replay:
        tickets.fill_(-1)
        run()
        assert sorted(tickets.tolist()) == list(range(300))


def test_a_custom_op_compiles_once_for_all_sizes(torch):
    scale = plain.scale.custom_op("tlc_test::scale")
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    compiled = torch.compile(lambda x: scale(x + 1, 2.0) - 1, fullgraph=True, dynamic=True, backend=backend)
    for x in torch.randn(3, 5), torch.randn(6, 7):
        assert torch.equal(compiled(x), (x + 1) * 2 - 1)
    assert len(graphs) == 1


def test_a_custom_op_with_an_inout_and_a_computed_shape(torch):
    narrow = plain.narrow.custom_op("tlc_test::narrow")
    compiled = torch.compile(lambda x, count: narrow(x, count).flip(0), fullgraph=True, backend="aot_eager")
    count = torch.zeros(1, dtype=torch.int32)
    for length in 5, 8:
        x = torch.randn(length).bfloat16()
        assert torch.equal(compiled(x, count), x[:-1].flip(0))
    assert count.item() == 11


def test_a_custom_op_under_inductor_and_its_graphs(torch, cuda):
    scale = plain.scale.custom_op("tlc_test::scale_in_graph")
    compiled = torch.compile(lambda x: scale(x + 1, 2.0).relu(), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):  # warms up, records, replays
        x = torch.randn(8, 16)
        assert torch.equal(compiled(x), (2 * (x + 1)).relu())


RANK = """
import sys, tlc, torch, torch.distributed as group
rank = int(sys.argv[1])
group.init_process_group("gloo", init_method="file://" + sys.argv[2], rank=rank, world_size=2)
device = f"cuda:{rank % torch.cuda.device_count()}" if torch.cuda.is_available() else "cpu"
y = tlc.load(sys.argv[3]).scale.custom_op("tlc_test::scale")(torch.ones(2, 2, device=device), rank + 1.0).cpu()
group.all_reduce(y)
assert (y == 3).all()
group.destroy_process_group()
"""


def test_one_process_for_each_gpu(torch, tmp_path):
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    command = ["timeout", "90", sys.executable, "-c", RANK]
    ranks = [subprocess.Popen([*command, rank, tmp_path / "meeting", PLAIN], env=environment) for rank in "01"]
    assert [rank.wait() for rank in ranks] == [0, 0]


def test_cupy_on_its_current_stream(cuda):
    cupy = pytest.importorskip("cupy")
    values = np.arange(24, dtype=np.float32).reshape(4, 6)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(values)
        assert (plain.scale(x[:, 1:], factor=2).get() == 2 * values[:, 1:]).all()
        y = cupy.zeros_like(x)
        stream.begin_capture()
        plain.scale(x, y, 3)
        graph = stream.end_capture()
        assert not y.get().any()
        graph.launch(stream)
        assert (y.get() == 3 * values).all()


def test_jax_arrays_are_read_in_place_and_never_overwritten():
    jax = pytest.importorskip("jax")
    values = np.arange(24, dtype=np.float32).reshape(4, 6)
    x = jax.numpy.asarray(values) + 1
    y, z = plain.scale(x, factor=2), plain.scale(x, factor=3)
    assert isinstance(y, jax.Array) and y.devices() == x.devices()
    assert (np.asarray(y) == 2 * (values + 1)).all() and (np.asarray(z + 0) == 3 * (values + 1)).all()
    assert not np.asarray(jax.numpy.zeros((4, 6))).any()
    with pytest.raises(tlc.ArgumentError, match="Y cannot be used: JAX arrays are immutable"):
        plain.scale(x, y, 1)
    with pytest.raises(tlc.ArgumentError, match="X cannot be used: it is being traced"):
        jax.jit(lambda x: plain.scale(x, factor=1))(x)


@pytest.mark.parametrize(("example", "dtype"), [("gemm.tl", "float16"), ("gemm_sm90.tl", "bfloat16")])
def test_the_gemms_on_aligned_and_odd_views(torch, cuda, example, dtype):
    if "sm90" in example and cuda.get_device_capability() != (9, 0):
        pytest.skip("needs Hopper")
    gemm = tlc.load(tlc.example(example)).gemm
    whole = torch.randint(-1, 2, (2, 300, 208)).to(getattr(torch, dtype))
    for a, b in whole, whole[:, 1:, 3:], whole[:, :1]:
        assert torch.equal(gemm(a, b).float(), a.float() @ b.float().T)


def test_tuning_checks_times_and_remembers(torch, cuda, tmp_path, monkeypatch):
    monkeypatch.setenv("TLC_CACHE_DIR", str(tmp_path))
    double = tlc.load(Path(__file__).parents[1] / "mock/tuned.tl", WRONG=0).double
    x = torch.randn(1 << 20)
    tuned = double.tune(x)
    assert len(tuned.tuning.timed) == 3 and torch.equal(tuned(x), 2 * x) and 0 < tuned.time(x) < 1e-2
    again = double.tune(x).tuning
    assert again.defines == tuned.tuning.defines and not again.timed
