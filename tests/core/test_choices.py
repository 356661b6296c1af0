import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj


def test_every_choice_is_drawn_and_found_again():
    space = aj.Choices([[0, 1], [2, 3], [2, -1]])
    drawn = jax.vmap(space.sample)(jax.random.split(jax.random.key(0), 600))
    index = jax.vmap(space.index)(drawn + 0.1)
    assert np.bincount(index) == pytest.approx(200, abs=40)
    assert (jnp.array(space.values)[index] == drawn).all()


@pytest.mark.parametrize("values", [[], 3, [1, 1], [1, np.nan], [[1], [1, 2]], ["left"]])
def test_bad_choices_are_refused(values):
    with pytest.raises(ValueError, match="Choices"):
        aj.Choices(values)
