"""The examples on awkward views, over many repeats, and at sizes past 2^31 elements and 65,535 blocks.

Inputs are -1, 0 and 1 where results are compared, so that sums are exact in any order.
"""

import math

import pytest
import tlc

GEMMS = ["gemm.tl", "gemm_sm90.tl", "gemm_sm90_split.tl"]


@pytest.fixture
def signs(torch):
    """Makes a tensor for a kernel's first parameter."""

    def make(kernel, *shape):
        dtype = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[kernel.parameters[0].type]
        if torch.cuda.is_available() and torch.cuda.mem_get_info()[0] < 4 * math.prod(shape) * dtype.itemsize:
            pytest.skip("needs more GPU memory")
        return torch.empty(shape, dtype=dtype).random_(-1, 2)

    yield make
    torch.cuda.empty_cache()  # other tests share the GPU


def require_equal(got, expected, first_row=0):
    assert got.shape == expected.shape
    wrong = got != expected
    if wrong.any():
        at = wrong.nonzero()[0].tolist()
        count, value, right = wrong.sum().item(), got[tuple(at)].item(), expected[tuple(at)].item()
        pytest.fail(f"{count} wrong from row {first_row}; there, the first is at {at}: {value}, not {right}", False)


def require_product(c, a, b):
    rows = max(1, (1 << 27) // max(b.shape))
    for first in range(0, len(a), rows):
        require_equal(c[first : first + rows], (a[first : first + rows].float() @ b.float().T).to(c.dtype), first)


@pytest.mark.parametrize("name", GEMMS)
def test_gemm_on_aligned_and_misaligned_views(example, signs, name):
    gemm = example(name)
    whole = signs(gemm, 2, 136, 208)
    for a, b in whole, whole[:, 1:, 3:], whole[:, :1], whole[:, :, :0]:
        require_product(gemm(a, b), a, b)


@pytest.mark.parametrize("depth", [2048, 1001], ids=["aligned", "misaligned"])
@pytest.mark.parametrize(("name", "m", "n"), [("gemm_sm90.tl", 2600, 3000), ("gemm_sm90_split.tl", 200, 1000)])
def test_repeats_give_the_same_bits(torch, cuda, example, name, m, n, depth):
    gemm = example(name)
    a, b = torch.randn(m, depth).bfloat16(), torch.randn(n, depth).bfloat16()
    first, again, changed = gemm(a, b), torch.empty(m, n, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64)
    torch.testing.assert_close(first.float(), a.float() @ b.float().T, rtol=2**-7, atol=0.05)
    for repeat in range(1000):
        gemm(a, b, again.fill_(math.nan))
        changed[repeat] = (again.view(torch.int16) != first.view(torch.int16)).sum()
    differing = {repeat: count for repeat, count in enumerate(changed.tolist()) if count}
    assert not differing, f"{len(differing)} repeats differ; (repeat, elements): {list(differing.items())[:5]}"


@pytest.mark.parametrize("pitch", [1 << 30, (1 << 30) + 1])
@pytest.mark.parametrize("name", GEMMS)
def test_gemm_with_a_vast_pitch(torch, example, signs, name, pitch):
    gemm = example(name)
    values = signs(gemm, 2, 4, 72)
    if torch.cuda.is_available() and torch.cuda.mem_get_info()[0] < 8 << 30:
        pytest.skip("needs more GPU memory")
    rows = values.new_empty(3 * pitch + 256).as_strided((4, 256), (pitch, 1))
    a, b, c = rows[:, :72], rows[:, 128:200], rows[:, 208:212]
    for row in range(4):
        a[row], b[row], c[row] = values[0, row], values[1, row], math.nan
    gemm(a, b, c)
    require_product(torch.stack(list(c)), *values)


@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        ((1 << 21) + 5, 8, 1024),
        (8, (1 << 21) + 3, 1025),
        (46400, 46408, 8),
        ((1 << 24) + 1, 8, 8),
        (8, (1 << 24) + 8, 8),
    ],
    ids=["vast A", "vast misaligned B", "vast C", "many rows of tiles", "many columns of tiles"],
)
@pytest.mark.parametrize("name", GEMMS)
def test_vast_gemms_are_right_or_refused(cuda, example, signs, name, m, n, k):
    if "split" in name and m * n > 1 << 31:
        pytest.skip("the split GEMM's parts of a vast C would take 64 GB")
    gemm = example(name)
    a, b, c = signs(gemm, m, k), signs(gemm, n, k), signs(gemm, m, n).fill_(math.nan)
    if "split" in name and n > 64 * 65535:
        with pytest.raises(tlc.ArgumentError, match="blocks in y, and the limit is 65535"):
            gemm(a, b, c)
        return
    gemm(a, b, c)
    for first in range(0, n, 1 << 18):
        require_product(c[:, first : first + (1 << 18)], a, b[first : first + (1 << 18)])


@pytest.mark.parametrize("offset", [0, 1])
def test_a_vector_past_2_to_the_31(cuda, example, signs, offset):
    add, length = example("vector_add.tl"), (1 << 31) + 4096
    both = signs(add, length + 8)
    x, y = both[offset:][:length], both[4 + offset :][:length]
    z = add(x, y)
    for first in range(0, length, 1 << 28):
        part = slice(first, first + (1 << 28))
        require_equal(z[part], x[part] + y[part], first)


def test_softmax_of_many_rows_past_2_to_the_31(torch, cuda, example, signs):
    softmax = example("softmax.tl", N=8192)
    x = signs(softmax, (1 << 18) + 3, 8192)
    y = softmax(x)
    for rows in slice(0, 8), slice(65532, 65540), slice(-8, None):
        torch.testing.assert_close(y[rows].float(), x[rows].float().softmax(1), rtol=2**-7, atol=0)


def test_a_grid_reaches_65535_in_y_and_no_further(torch, cuda, example, signs):
    tiled = example("tiled_copy.tl")
    x = signs(tiled, 3, 64 * 65535 + 8)
    require_equal(tiled(x[:, :-8]), x[:, :-8])
    with pytest.raises(tlc.ArgumentError, match="65536 blocks in y, and the limit is 65535"):
        tiled(x)


def test_attention_takes_more_than_65535_heads(cuda, example, signs):
    attention = example("attention.tl")
    q, k, v = signs(attention, 3, 70000, 1, 128)
    require_equal(attention(q, k, v, None, 1.0), v)
