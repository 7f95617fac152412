"""Invented places in each publisher's layout, saved in each way that people get them."""

import json
from datetime import date

import pytest
import shapely

from flaneur import read_places
from flaneur.batch.files.kinds import PLACES
from flaneur.batch.files.options import FileError
from tests.support.files import feature, flattened_csv, geojson, json_lines, pandas_csv, parquet

HERE = {"lat": 55.75, "lon": 12.5}
POINT = shapely.Point(12.5, 55.75)
CAFE = "Dining and Drinking > Cafe, Coffee, and Tea House > Tea Room"
FOURSQUARE = {"fsq_place_id": "f1", "name": "Leaf", "latitude": 55.75, "longitude": 12.5}
FOURSQUARE |= {"locality": "Lyngby", "date_created": "2011-01-01", "date_closed": None}
LEAF = {"poi_id": "f1", "name": "Leaf", **HERE, "city": "Lyngby", "closed": False}


def in_parquet(*records):
    return parquet(list(records))


@pytest.mark.parametrize(
    ("save", "labels"),
    [
        (pandas_csv, f"[{CAFE}, Retail, Retail > Gift Store]"),
        (pandas_csv, [CAFE, "Retail", "Retail > Gift Store"]),
        (in_parquet, [CAFE, "Retail", "Retail > Gift Store"]),
        (json_lines, [CAFE.split(" > "), ["Retail"], ["Retail", "Gift Store"]]),
    ],
)
def test_foursquare(read, save, labels):
    row = FOURSQUARE | {"fsq_category_labels": labels}
    places, bad = read(save(row, row | {"date_closed": "2020-02-03"}))
    expected = LEAF | {"category": [CAFE, "Retail", "Retail > Gift Store"]}
    assert (places, bad) == ([expected, expected | {"closed": True}], {})


def test_foursquare_flags_and_a_closure_still_to_come(read):
    rows = [
        FOURSQUARE | {"unresolved_flags": ["privatevenue"], "date_closed": date(2999, 1, 1)},
        FOURSQUARE | {"unresolved_flags": ["doesnt_exist"]},
    ]
    assert read(parquet(rows))[0] == [LEAF | {"private": True}, LEAF | {"closed": True}]


YELP = {
    "business_id": "y1",
    "name": "Tin Cup",
    "latitude": 55.75,
    "longitude": 12.5,
    "stars": 4.5,
    "is_open": 1,
    "attributes": {
        "RestaurantsPriceRange2": "2",
        "OutdoorSeating": "True",
        "WiFi": "u'no'",
        "NoiseLevel": "'quiet'",
        "Caters": "None",
        "BusinessParking": "{'garage': False, u'lot': True, 'valet': None}",
    },
    "categories": "Diners, Beer, Wine & Spirits, Restaurants",
    "hours": {
        "Monday": "0:0-0:0",
        "Friday": "8:0-2:30",
        "Saturday": "8:0-2:30",
        "Sunday": "9:5-0:0",
    },
}


@pytest.mark.parametrize("save", [json_lines, in_parquet, pandas_csv, flattened_csv])
def test_yelp(read, save):
    expected = {"poi_id": "y1", "name": "Tin Cup", **HERE, "closed": False}
    expected["category"] = ["Diners", "Beer, Wine & Spirits", "Restaurants"]
    expected["hours"] = "Mo 00:00-24:00, Fr-Sa 08:00-02:30, Su 09:05-24:00"
    expected["attributes"] = {"rating": 4.5, "price": 2, "outdoor_seating": True, "wifi": False}
    expected["attributes"] |= {"noise_level": "quiet", "parking": ["lot"]}
    assert read(save(YELP, YELP | {"is_open": 0})) == ([expected, expected | {"closed": True}], {})


def test_a_place_with_too_many_categories_or_an_odd_attribute_is_kept(read):
    many = ", ".join(f"c{n}" for n in range(30))
    [place], _ = read(json_lines(YELP | {"categories": many, "attributes": {"A": "x" * 600}}))
    assert (len(place["category"]), place["attributes"]) == (16, {"rating": 4.5})


def test_visits_joined_to_yelps_businesses_stay_visits(read):
    visit = YELP | {"user_id": "u", "date": "2020-01-01 10:00:00", "categories": "Diners, Bars"}
    [message], _ = read(pandas_csv(visit))
    assert (message["user_id"], message["category"]) == ("u", ["Diners", "Bars"])
    with pytest.raises(FileError, match="no column for user_id"):
        read(pandas_csv(visit).replace("user_id", "reviewer"))


OVERTURE = {
    "id": "o1",
    "names": {"primary": "Bolt"},
    "categories": {"primary": "hardware_store", "alternate": ["retail"]},
    "confidence": 0.75,
    "brand": {"names": {"primary": "Bolt Group"}},
    "addresses": [{"locality": "Lyngby"}],
    "operating_status": "permanently_closed",
}


@pytest.mark.parametrize(
    "content",
    [
        parquet([OVERTURE | {"geometry": POINT.wkb, "bbox": {"xmin": 1.0, "ymin": 2.0}}]),
        geojson(feature(OVERTURE)),
        "\x1e" + json_lines(feature({k: v for k, v in OVERTURE.items() if k != "id"}, id="o1")),
        pandas_csv(OVERTURE | {"geometry": POINT.wkt}),
        flattened_csv(OVERTURE | {"geometry": POINT.wkb_hex}),
    ],
    ids=range(5),
)
def test_overture(read, content):
    expected = {"poi_id": "o1", "name": "Bolt", **HERE, "city": "Lyngby", "closed": True}
    expected["category"] = ["hardware_store", "retail"]
    expected["attributes"] = {"chain": "Bolt Group", "confidence": 0.75}
    assert read(content) == ([expected], {})


TAGS = {"amenity": "restaurant", "name": "Lao Lao", "cuisine": "thai;lao", "diet:vegan": "only"}
TAGS |= {"opening_hours": "Mo-Fri 11:00-22:00,Su 12:00-20:00", "wheelchair": "no"}
TAGS |= {"source": "survey", "website": "unused"}
SQUARE = shapely.geometry.mapping(shapely.box(12.25, 55.5, 12.75, 56))
HSTORE = ",".join(f'"{key}"=>"{value}"' for key, value in TAGS.items())
META = {"user": "mapper", "timestamp": "2020-01-01T00:00:00Z", "changeset": 1}


@pytest.mark.parametrize(
    "content",
    [
        geojson(feature(TAGS | {"shop": None}, SQUARE, id="way/7"), indent=1),
        geojson(feature(TAGS | META | {"@id": "way/7"})),
        geojson(feature({"type": "way", "id": 7, "tags": TAGS})),
        geojson(feature({"osm_id": None, "osm_way_id": "7", "other_tags": HSTORE})),
        json.dumps(
            {"version": 0.6, "elements": [{"type": "way", "id": 7, "center": HERE, "tags": TAGS}]}
        ),
        pandas_csv({"element": "way", "id": 7, "geometry": POINT.wkt} | TAGS),
        pandas_csv({"@type": "way", "@id": 7, "@lat": 55.75, "@lon": 12.5} | TAGS),
        parquet([{"feature_id": "way/7", "tags": TAGS, "geometry": POINT.wkb}]),
    ],
    ids=range(8),
)
def test_openstreetmap(read, content):
    expected = {"poi_id": "way/7", "name": "Lao Lao", **HERE, "closed": False}
    expected |= {"category": ["restaurant"], "hours": "Mo-Fr 11:00-22:00, Su 12:00-20:00"}
    expected["attributes"] = {"cuisine": ["thai", "lao"], "vegan": True, "wheelchair": False}
    assert read(content) == ([expected], {})


def test_openstreetmaps_closed_private_and_empty_features(read):
    tags = [
        {"shop": "wine;yes", "access": "private"},
        {"disused:amenity": "pub"},
        {"disused:amenity": "pub", "amenity": "cafe", "opening_hours": "ask"},
        {"building": "house", "name": "Rose Cottage"},
        {"barrier": "gate"},
    ]
    places, bad = read(geojson(*(feature(each, id=n) for n, each in enumerate(tags))))
    assert [(p["category"], p["closed"], p.get("private")) for p in places] == [
        (["shop > wine", "shop"], False, True),
        (["pub"], True, None),
        (["cafe"], False, None),
        (["building > house"], False, None),
    ]
    assert not bad and "hours" not in places[2]
    assert "Left out 1 features" in read.notes and "hours of 1 places" in read.notes


def test_a_made_id_depends_on_name_and_position_alone(read):
    def at(lon):
        return {"type": "Point", "coordinates": [lon, 55.75]}

    features = [
        feature(TAGS, at(12.5)),
        feature({"amenity": "bar", "name": "LAO  lao"}, at(12.5000001)),
        feature(TAGS, at(12.501)),
        feature(TAGS | {"name": "Other"}, at(12.5)),
    ]
    ids = [place["poi_id"] for place in read(geojson(*features))[0]]
    # Users' check-ins refer to these ids, so no release may change them.
    assert ids[0] == ids[1] == "ec93f6e9b93c2869eeda"
    assert len(set(ids)) == 3
    table = "name,lat,lon\nLao Lao,55.75,12.5\n"
    assert read(table, columns={"poi_id": ""})[0][0]["poi_id"] == ids[0]


def test_other_geojson_is_a_catalogue_unless_it_has_users(read):
    stall = {"NAME": "Stall", "Category": "Market", "ward": 3}
    assert read(geojson(feature(stall, id=4)))[0] == [
        {"poi_id": "4", "name": "Stall", **HERE, "category": "Market"}
    ]
    visit = {"user_id": "u", "poi_id": "p", "timestamp": 1_700_000_000}
    assert read(geojson(feature(visit)))[0] == [visit | HERE]


def test_a_users_own_columns_are_not_lost_to_a_layout(read):
    closed = [{"poi_id": "p", "closed": True}]
    assert read("id,office,closed\np,North,yes\n", [PLACES])[0] == closed
    assert read("shop,shut\np,yes\n", columns={"poi_id": "shop", "closed": "shut"})[0] == closed
    assert read(pandas_csv(YELP | {"private": True}))[0][0]["private"]


def test_a_column_overrides_a_layout_and_adds_attributes(read):
    content = geojson(feature(TAGS | {"name:en": "Lao", "level": "2"}, id="n"))
    [place], _ = read(content, columns={"name": "name:en", "attributes.floor": "level"})
    assert (place["name"], place["attributes"]["floor"]) == ("Lao", 2)
    assert place["attributes"]["vegan"]
    with pytest.raises(FileError, match="no 'storey'"):
        read(content, columns={"attributes.floor": "storey"})


def test_every_field_of_the_message_is_a_column(read, tmp_path):
    table = (
        "id,opening_hours,Attributes.price,attributes.vegan,same_as,source,deleted\n"
        "p,24/7,2,yes,007,mine,no\n"
    )
    place = {"poi_id": "p", "hours": "24/7", "attributes": {"price": 2, "vegan": True}}
    place |= {"same_as": "007", "source": "mine", "deleted": False}
    assert read(table) == read(json_lines(place)) == ([place], {})
    assert [each.model_dump(exclude_unset=True) for each in read_places(tmp_path / "file")] == [
        place
    ]
    assert read(table, source="named")[0] == [place | {"source": "named"}]


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ("11am - 2pm, 5:30 PM - 12 AM", "Tu 11:00-14:00,17:30-24:00"),
        ([["0900", "1700"]], "Tu 09:00-17:00"),
        ({"open": "09:00", "close": "09:00"}, "Tu 09:00-33:00"),
        ("Open 24 hours", "Tu 00:00-24:00"),
        ("5-10 pm", None),
    ],
)
def test_hours_by_day(read, day, hours):
    [place], _ = read(json_lines({"poi_id": "p", "hours": {"monday": "Closed", "tuesday": day}}))
    assert place.get("hours") == hours
