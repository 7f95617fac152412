"""The ingredients of Chen's information coverage, for one city and time slot."""

import math

from flaneur.models.compute.fast_math import f32
from flaneur.models.compute.jit import inline


@inline
def cover(count: float, category_checkins: float, category_places: float) -> float:
    """Equation 5: a place's check-ins over the mean of its category's visited places, at most 1."""
    return min(f32(count) * f32(category_places) / max(f32(category_checkins), f32(1)), f32(1))


@inline
def category_weight(
    checkins: float, city_checkins: float, cities_with_category: float, all_city_categories: float
) -> float:
    """Equation 6, the TF-IDF of a category: n_a/Σn × (log₁₀(Σz/z_a) + 1/Σz)."""
    if checkins <= 0:
        return 0.0
    rarity = math.log10(all_city_categories / cities_with_category) + 1 / all_city_categories
    return checkins / city_checkins * rarity
