import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import advjax as aj


class Part(aj.Component):
    rate: float = 0.5
    size: int = 3
    name: str = "a"
    function: object = abs
    matrix: object = None


def test_only_real_numbers_are_leaves():
    assert jax.tree.leaves(Part(rate=2)) == [2.0]


@pytest.mark.parametrize("rate", [2, 2.0, np.float32(2), np.int64(2), np.array(2), jnp.array(2.0)])
def test_numbers_come_to_one_form(rate):
    assert type(Part(rate).rate) is float
    assert jax.tree.structure(Part(rate, size=3.0)) == jax.tree.structure(Part())


def test_lists_become_real_arrays():
    assert Part(matrix=[[1, 2]]).matrix.dtype == np.float64


def test_a_list_in_place_of_a_number_points_to_over():
    with pytest.raises(TypeError, match=r'over=\{"dt"'):
        aj.LQR(dt=[1, 0.1])


def test_a_gradient_need_not_be_valid():
    assert jax.grad(lambda env: -env.dt)(aj.LQR()).dt == -1


def test_components_are_frozen_and_replace_validates():
    with pytest.raises(dataclasses.FrozenInstanceError):
        aj.LQR().dt = 1
    with pytest.raises(ValueError, match="dt must be"):
        aj.LQR().replace(dt=-1)
    with pytest.raises(ValueError, match="Did you mean 'gamma'"):
        aj.LQR().replace(gama=1)


def test_an_unknown_argument_lists_those_there_are():
    with pytest.raises(TypeError, match=r"argument of QLearning 'lr'.*alpha, function"):
        aj.QLearning(lr=0.1)
