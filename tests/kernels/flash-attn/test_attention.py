"""flash-attn's Triton back end against PyTorch's own attention, in float64 on the CPU."""

import itertools

import pytest
import torch
from flash_attn import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache
from torch.nn.functional import scaled_dot_product_attention

# The largest error allowed, as a fraction of the reference's largest magnitude.
TOLERANCE = {torch.float16: 3e-3, torch.bfloat16: 2e-2}
WIDTH = 32


@pytest.fixture(autouse=True)
def same_inputs_every_run():
    torch.manual_seed(0)


def random(*shape, dtype=torch.float16, width=WIDTH):
    return torch.randn(*shape, width).to(dtype)


def attention(q, k, v, causal=False, slopes=None):
    """Tokens come before heads, and the last query stands at the last key."""
    ahead = torch.arange(k.shape[-3]) - torch.arange(q.shape[-3])[:, None] - (k.shape[-3] - q.shape[-3])
    bias = torch.zeros(ahead.shape) if slopes is None else -slopes[..., None, None] * ahead.abs()
    bias = bias.masked_fill(ahead > 0, -torch.inf) if causal else bias
    by_head = (tensor.double().transpose(-2, -3) for tensor in (q, k, v))
    return scaled_dot_product_attention(*by_head, attn_mask=bias.double(), enable_gqa=True).transpose(-2, -3)


def assert_near(actual, expected):
    assert actual.is_cuda
    allowed = TOLERANCE[actual.dtype] * expected.abs().max().item()
    torch.testing.assert_close(actual.detach().cpu().double(), expected.detach(), rtol=0, atol=allowed)


def assert_both_passes_match(kernel, reference, *inputs):
    on_gpu = [tensor.cuda().requires_grad_() for tensor in inputs]
    exact = [tensor.double().requires_grad_() for tensor in inputs]
    actual, expected = kernel(*on_gpu), reference(*exact)
    cotangent = torch.randn(actual.shape).to(actual.dtype)
    found = [actual, *torch.autograd.grad(actual, on_gpu, cotangent.cuda())]
    wanted = [expected, *torch.autograd.grad(expected, exact, cotangent.double())]
    for result, its_reference in zip(found, wanted, strict=True):
        assert_near(result, its_reference)


# Each case compiles kernels of its own, so each changes several things. A block has 64 or 128 tokens.
@pytest.mark.parametrize(
    ("dtype", "causal", "queries", "keys", "key_heads", "width"),
    [
        pytest.param(torch.float16, False, 70, 150, 4, WIDTH, id="half"),
        pytest.param(torch.bfloat16, True, 140, 170, 2, 24, id="bfloat16-causal-grouped-padded"),
    ],
)
def test_attention(dtype, causal, queries, keys, key_heads, width):
    q, k, v = (random(2, *shape, dtype=dtype, width=width) for shape in [(queries, 4), *[(keys, key_heads)] * 2])
    assert_both_passes_match(
        lambda *qkv: flash_attn_func(*qkv, causal=causal), lambda *qkv: attention(*qkv, causal), q, k, v
    )


@pytest.mark.slow
def test_alibi():
    slopes = 0.3 * torch.rand(2, 2)
    assert_both_passes_match(
        lambda *qkv: flash_attn_func(*qkv, alibi_slopes=slopes.cuda()),
        lambda *qkv: attention(*qkv, slopes=slopes),
        *(random(2, length, 2) for length in (70, 150, 150)),
    )


@pytest.mark.slow
def test_packed_sequences_do_not_see_each_other():
    lengths = [5, 131, 1, 66]
    starts = torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32).cuda()

    def one_at_a_time(*qkv):
        return torch.cat([attention(*one, True) for one in zip(*(x.split(lengths) for x in qkv), strict=True)])

    assert_both_passes_match(
        lambda *qkv: flash_attn_varlen_func(*qkv, starts, starts, max(lengths), max(lengths), causal=True),
        one_at_a_time,
        *(random(sum(lengths), 2) for _ in "qkv"),
    )


def test_decoding_appends_to_the_cache_and_attends_to_it():
    filled = [3, 90]
    q, new, caches = random(2, 1, 4), random(2, 2, 1, 2), random(2, 2, 128, 2)
    on_gpu = caches.cuda()
    lengths = torch.tensor(filled, dtype=torch.int32).cuda()
    actual = flash_attn_with_kvcache(q.cuda(), *on_gpu, *new.cuda(), cache_seqlens=lengths, causal=True)
    for row, length in enumerate(filled):
        caches[:, row, length] = new[:, row, 0]
        assert_near(actual[row], attention(q[row], *caches[:, row, : length + 1]))
    assert torch.equal(on_gpu.cpu(), caches)


@pytest.mark.slow
def test_dropout_follows_pytorchs_seed_and_the_backward_pass_drops_the_same():
    q, k, v = (random(1, WIDTH, 1) for _ in "qkv")

    def kept():
        # With these values the output is the weights themselves.
        identity = torch.eye(WIDTH).half().view(v.shape)
        return flash_attn_func(q.cuda(), k.cuda(), identity.cuda(), dropout_p=0.25).cpu()[0, :, 0] != 0

    torch.manual_seed(1)
    first, second = kept(), kept()
    assert 0.7 < first.float().mean() < 0.8
    assert 0.3 < (first != second).float().mean() < 0.45

    def reference(q, k, v):
        weights = (q[0, :, 0] @ k[0, :, 0].T / WIDTH**0.5).softmax(1)
        return (weights * first / 0.75 @ v[0, :, 0]).view(q.shape)

    torch.manual_seed(1)
    assert_both_passes_match(lambda *qkv: flash_attn_func(*qkv, dropout_p=0.25), reference, q, k, v)


def test_a_window_that_hides_nothing_is_taken():
    q, k, v = (random(2, length, 4) for length in (70, 150, 150))
    assert_near(flash_attn_func(q.cuda(), k.cuda(), v.cuda(), window_size=(149, 69)), attention(q, k, v))


@pytest.mark.no_kernel
@pytest.mark.parametrize("option", [{"window_size": (6, -1)}, {"window_size": (-1, 6)}, {"softcap": 30.0}], ids=str)
def test_what_the_kernels_would_ignore_is_refused(option):
    x, starts = random(1, 8, 1).cuda(), torch.tensor([0, 8], dtype=torch.int32).cuda()
    for function, *arguments in [
        (flash_attn_func, x, x, x),
        (flash_attn_with_kvcache, x, x, x),
        (flash_attn_varlen_func, x[0], x[0], x[0], starts, starts, 8, 8),
    ]:
        with pytest.raises(NotImplementedError, match=next(iter(option))):
            function(*arguments, **option)


@pytest.mark.no_kernel
@pytest.mark.parametrize("name", ["block_table", "cache_leftpad"])
def test_a_paged_or_padded_cache_is_refused(name):
    x = random(1, 8, 1).cuda()
    with pytest.raises(NotImplementedError, match=name):
        flash_attn_with_kvcache(x, x, x, **{name: torch.zeros(1, 1, dtype=torch.int32).cuda()})
