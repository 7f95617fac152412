import numpy as np
import pytest

from flaneur.models.geo import gazetteer, towns
from flaneur.models.geo.distance import to_e7


def city_at(lat, lon):
    return int(gazetteer.city_of(to_e7([lat]), to_e7([lon]))[0])


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ((40.758, -73.985), ("New York City", "NY", "US")),
        ((40.641, -73.778), ("New York City", "NY", "US")),  # JFK airport
        ((40.735, -74.172), ("New York City", "NY", "US")),  # Newark
        ((45.52, -122.68), ("Portland", "OR", "US")),
        ((43.66, -70.26), ("Portland", "ME", "US")),
        ((39.29, -76.61), ("Baltimore", "MD", "US")),
        ((38.88, -77.10), ("Washington", "DC", "US")),  # Arlington
        ((35.66, 139.70), ("Tokyo", "", "JP")),
        ((1.35, 103.94), ("Singapore", "", "SG")),
        ((1.47, 103.76), ("Johor Bahru", "", "MY")),  # close, but over a border
    ],
)
def test_a_metropolis_is_one_city_and_its_neighbour_another(position, expected):
    assert gazetteer.describe(city_at(*position))[:3] == expected


@pytest.mark.parametrize("position", [(0.2, -30.7), (90, 180), (-90, -180), (-60.5, 179.99)])
def test_a_position_far_from_any_town_gets_its_region(position):
    city = city_at(*position)
    region = gazetteer.describe(city)
    assert city > 0
    assert region.name.startswith("Around")
    assert abs(region.lat - position[0]) <= 0.5
    assert city_at(region.lat, region.lon) == city


def test_the_grid_finds_the_town_that_a_full_search_does():
    atlas, rng = gazetteer.atlas(), np.random.default_rng(0)
    town_lat, town_lon = atlas.grid.lat / 1e7, atlas.grid.lon / 1e7
    # Near random towns, and near those at the ends of the grid's rows and columns.
    extremes = [np.abs(town_lon).argmax(), np.abs(town_lon).argmin(), town_lat.argmax()] * 50
    near = np.concatenate([rng.integers(len(town_lat), size=300), extremes])
    lats = town_lat[near] + rng.normal(0, 0.3, len(near))
    lons = (town_lon[near] + rng.normal(0, 0.5, len(near)) + 180) % 360 - 180

    for lat, lon, found in zip(
        lats, lons, gazetteer.city_of(to_e7(lats), to_e7(lons)), strict=True
    ):
        east = ((town_lon - lon + 180) % 360 - 180) * np.cos(np.radians(lat))
        km = 111.195 * np.hypot(town_lat - lat, east)
        if km.min() < gazetteer.TOWN_KM:
            assert found == atlas.city_of_town[km.argmin()]
        else:
            assert gazetteer.describe(found).country == ""


def test_names_find_cities_and_their_districts():
    def named(text):
        return [gazetteer.city_of_town(town) for town in gazetteer.towns_named(text)]

    assert named(" NEW york") == named("Brooklyn")[:1] == [city_at(40.758, -73.985)]
    assert named("zurich") == [city_at(47.37, 8.54)]
    assert named("Portland")[:2] == [city_at(45.52, -122.68), city_at(43.66, -70.26)]
    assert named("No Such Town") == []


def test_the_grid_finds_the_district_that_a_full_search_does():
    atlas, rng = gazetteer.atlas(), np.random.default_rng(0)
    lats, lons = to_e7(rng.normal(48.85, 0.2, 200)), to_e7(rng.normal(2.35, 0.3, 200))
    cities = gazetteer.city_of(lats, lons)
    found = towns.town_of(lats, lons, cities)
    for lat, lon, city, town in zip(lats, lons, cities, found, strict=True):
        east = (atlas.grid.lon - float(lon)) * np.cos(np.radians(lat / 1e7))
        gap = np.hypot(atlas.grid.lat - float(lat), east) ** 2
        gap /= np.clip(atlas.population, 15_000, 300_000)
        assert town == 1 + np.where(atlas.city_of_town == city, gap, np.inf).argmin()
