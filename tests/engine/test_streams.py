import jax
import numpy as np
import pytest
import scipy.stats

from advjax.engine import streams

U = np.uint64


def keys(seed=0, repeat=0, learners=200, steps=200):
    words = streams.learner_word(
        np.full(1, seed, U), np.full(1, repeat, U), np.arange(learners, dtype=U)
    )
    return streams.to_key(words[:, None] ^ streams.step_mask(np.arange(steps, dtype=U)))


def each(function, keys):
    return np.asarray(jax.vmap(jax.vmap(function))(keys))


def test_the_finaliser_is_splitmix64():
    """The first outputs of the reference generator from state 0."""
    draws = streams.draw_bits(np.zeros(1, U), np.arange(1, 4, dtype=U), 64)
    assert draws.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]


def test_no_two_seeds_repeats_learners_steps_or_children_share_a_draw(x64):
    def family(key):
        left, right = jax.random.split(key)
        folded = [jax.random.fold_in(key, data) for data in (0, 1)]
        members = [key, left, right, *jax.random.split(left), *jax.random.split(right), *folded]
        return jax.numpy.stack([jax.random.bits(member, (2,), U) for member in members])

    draws = [each(family, keys(s, r, 60, 60)) for s, r in ((0, 0), (1, 0), (0, 1), (1, 1))]
    assert len(np.unique(draws)) == np.size(draws)


@pytest.mark.parametrize("axis", [0, 1, 2, 3])
def test_neighbouring_draws_are_uniform_and_independent(axis, x64):
    draws = each(
        lambda k: jax.vmap(lambda c: jax.random.uniform(c, (2,)))(jax.random.split(k)), keys()
    )
    draws = np.moveaxis(draws, axis, 0)
    counts = np.histogram2d(draws[::2].ravel(), draws[1::2].ravel(), 24, [[0, 1]] * 2)[0]
    assert scipy.stats.chisquare(counts.ravel()).pvalue > 1e-4


def test_float32_sees_the_numbers_of_float64(x64):
    narrow, wide = (
        each(lambda k, d=d: jax.random.uniform(k, dtype=d), keys()) for d in ("float32", float)
    )
    np.testing.assert_allclose(narrow, wide, atol=2e-7)


def test_jaxs_own_distributions_work(x64):
    assert scipy.stats.kstest(each(jax.random.normal, keys()).ravel(), "norm").pvalue > 1e-4
