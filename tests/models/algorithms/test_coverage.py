from math import log10

import pytest

from flaneur.models.algorithms.coverage import category_weight, cover


def test_example_1_of_the_paper():
    assert [cover(count, 300, 3) for count in (50, 100, 150)] == pytest.approx([0.5, 1, 1])


def test_nothing_visited_covers_and_weighs_nothing():
    assert cover(0, 0, 0) == 0
    assert category_weight(0, 0, 0, 0) == 0


def test_equation_6_favours_what_other_cities_lack():
    # Three cities have cafés, two have museums and one has a beach, so Σz = 6.
    cafes, museums, beach = (category_weight(n, 100, z, 6) for n, z in [(50, 3), (20, 2), (30, 1)])
    assert cafes == pytest.approx(0.5 * (log10(2) + 1 / 6))
    assert museums == pytest.approx(0.2 * (log10(3) + 1 / 6))
    assert beach == pytest.approx(0.3 * (log10(6) + 1 / 6))
    assert beach > cafes
