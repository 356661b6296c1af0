import numpy as np
import pytest

import advjax as aj


def test_a_box_maps_to_the_unit_box_and_back():
    box = aj.Box([0, -4], [2, 0])
    np.testing.assert_allclose(box.to_unit(np.array([2, -3]), float), [1, -0.5])
    np.testing.assert_allclose(box.from_unit(np.array([1, -0.5]), float), [2, -3])


@pytest.mark.parametrize("bounds", [("a", 1), (1, 1), (0, np.inf), ([0, 0], [1]), ([], [])])
def test_bad_boxes_are_refused(bounds):
    with pytest.raises((TypeError, ValueError), match="A Box needs"):
        aj.Box(*bounds)
