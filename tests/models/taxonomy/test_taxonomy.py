"""The expected groups and kinds here are model-labelled, like the tree itself."""

import random
import unicodedata

import pytest
from pydantic import ValidationError

from flaneur.models.places.categories import OWN_ROWS, SEPARATOR, Categories
from flaneur.models.settings import ModelSettings
from flaneur.models.taxonomy.tree import GROUPS, RHYTHM, ROOTS, STAY_MINUTES, as_data
from flaneur.models.taxonomy.words import RULES, phrases_of


def having(*names, **settings):
    categories = Categories(ModelSettings(**settings))
    categories.count(names, 1)
    return categories


def group(name, **settings):
    return having(**settings).label_of(name).group


def kind(name, **settings):
    label = having(**settings).label_of(name)
    if label.private or label.errand:
        return "private" if label.private else "errand"
    return "destination" if label.known else "unknown"


def below(categories, *names):
    return {categories.name(number) for number in categories.below(names).numbers}


KINDS = {
    "private": """Home; Home (private); Home / Work / Other:Home; Private Residence; Residence;
        Residential Building (Apartment / Condo); Apartment or Condo; building=house; Apartments;
        condominium_complex; Friend's House; Family Home; Beach House; College Residence Hall;
        Community and Government > Residential Building > Penthouse Suite; ＨＯＭＥ""",
    "errand": """Office; Subway; Gas Station; Road; Bridge; Neighborhood; Building; Food Bank;
        College Cafeteria; Airport Lounge; Doctor's Office; Home / Work / Other:Corporate / Office;
        Home Services; Funeral Home; pool_cleaning; amenity=fuel; office=it; light_rail_station;
        Bar Association; jewelry_manufacturer; College & Education:Cafeteria; Art School""",
    "destination": """Furniture / Home Store; Paper / Office Supplies Store; Office Supplies; Gym;
        Home & Garden; home_improvement_store; Steak House; Opera House; Guest Houses; Library;
        Salon / Barbershop; Church; Drugstore / Pharmacy; Railway Museum; Food Court; shop=wine;
        Street Art; Bus Tours; City Park; Box Office; Zanzibari Restaurant; Marble Store""",
    "unknown": "Category 17; point_of_interest; 🍕; >",
}


@pytest.mark.parametrize("expected", KINDS)
def test_names_of_every_vocabulary_are_of_the_right_kind(expected):
    names = [name.strip() for name in KINDS[expected].split(";")]
    assert {name: kind(name) for name in names} == dict.fromkeys(names, expected)


@pytest.mark.parametrize(
    ("title", "names"),
    [
        ("Bar", "Pub; Sports Bar; cocktail_bar; Dive Bars; amenity=pub; Nightlife:Bar"),
        ("Juice & Smoothies", "Juice Bar; Juice Bars & Smoothies; smoothie_juice_bar"),
        ("Japanese Restaurant", "Sushi Bars; Ramen /  Noodle House; Japanese; cuisine=japanese"),
        ("American Restaurant", "Dining and Drinking > Restaurant > Diner; American (New)"),
        ("Latin American & Caribbean", "Latin American Restaurant; Cuban"),
        ("Baked Goods", "Bakeries; bakery; Donut Shop; shop=bakery"),
        ("Gifts, Toys & Hobbies", "Retail > Gift Store; Office Supply Store"),
    ],
)
def test_names_of_one_flavour_share_a_group(title, names):
    assert {GROUPS[group(name)].name for name in names.split("; ")} == {title}


def test_every_listed_name_means_the_group_that_lists_it():
    for number, each in enumerate(GROUPS[1:], 1):
        for name in filter(None, [each.name, *each.also.split(","), *each.names.split(",")]):
            assert group(name) == number, name
    assert all(phrases_of(head["nouns"]) for head in RULES["heads"])


def test_sensitive_is_a_trait_of_the_category_and_not_only_of_its_group():
    label = having().label_of
    sensitive = [
        "Gay Bar",
        "Strip Club",
        "Hospital",
        "Mosque",
        "kosher_restaurant",
        "Polling Place",
    ]
    assert all(label(name).sensitive for name in sensitive)
    assert not any(
        label(name).sensitive for name in ["Bar", "Health Food Store", "Adult Education"]
    )
    assert label("Gay Bar").group == label("Bar").group


def test_the_main_category_decides_errands_and_any_makes_a_place_private():
    assert kind(SEPARATOR.join(["Café", "Office"])) == "destination"
    assert kind(SEPARATOR.join(["Office", "Café"])) == "errand"
    assert kind(SEPARATOR.join(["point_of_interest", "bank"])) == "errand"
    assert kind(SEPARATOR.join(["Bar", "Home"])) == "private"
    assert kind(SEPARATOR.join(["Caterers", "Sandwiches"])) == "destination"
    assert kind("Caterers") == "errand"
    assert kind(None) == "unknown"


def test_a_name_covers_what_lies_below_it_and_not_its_siblings():
    diner = "Dining and Drinking > Restaurant > Diner"
    food = {"Pizza Place", "pizza_restaurant", "Sushi Restaurant", "Ramen", "Juice Bar", diner}
    bars = {"Bar", "Pub", "Irish Pub", "Wine Bar"}
    categories = having(*food, *bars, "Gym", "Sports Store", "Odd > Thing", "Food Bank")
    assert below(categories, "Food") == food
    assert below(categories, "bars") == bars
    assert below(categories, "Dining and Drinking") == food | bars
    assert below(categories, "Restaurant") == food - {"Juice Bar"}
    assert below(categories, "Pub") == {"Pub", "Irish Pub"}
    assert below(categories, "Pizza") == {"Pizza Place", "pizza_restaurant"}
    assert below(categories, "Asian Restaurant") == {"Sushi Restaurant", "Ramen"}
    assert below(categories, "Sushi Restaurant", "Diner") == {"Sushi Restaurant", diner}
    assert below(categories, "Sports Store") == {"Sports Store"}
    assert below(categories, "odd") == {"Odd > Thing"}
    assert categories.short_name(categories.numbers_in(diner)[0]) == "Diner"


def test_matches_follow_the_categories_that_places_have():
    categories = having("Pub")
    assert categories.below(["Museum", "Bar", "asdf"]).unmatched == ("Museum", "asdf")
    categories.count(["Art Museum"], 1)
    categories.count(["Pub"], -1)
    assert categories.below(["Museum", "Bar", "asdf"]).unmatched == ("Bar", "asdf")


def test_unicode_forms_of_a_name_are_one_category_even_if_stored_as_two():
    forms = [unicodedata.normalize(form, "Café") for form in ("NFC", "NFD")]
    assert having().numbers_in(SEPARATOR.join([*forms, "ＣＡＦÉ"])) == [1]
    stored = Categories(ModelSettings(), [None, *map(str.casefold, forms), "bar"])
    assert stored.numbers_in(forms[1]) == [1]
    assert stored.numbers_in("Bar") == [3]


def test_late_categories_take_the_row_of_their_group():
    categories = having(*(f"kind {n}" for n in range(OWN_ROWS)), "Pub", "Sports Bar", "Museum")
    pub, bar, museum = map(categories.row, range(OWN_ROWS + 1, OWN_ROWS + 4))
    assert categories.traits["row"][:OWN_ROWS].tolist() == list(range(OWN_ROWS))
    assert OWN_ROWS < pub == bar != museum
    assert len(GROUPS) <= 128


def test_settings_extend_and_override_the_tree_but_never_expose_a_home():
    assert kind("Tech Startup", private_categories=["Office"]) == "private"
    assert kind("Home", private_categories=["Office"]) == "private"
    assert kind("Home", destination_categories="Home", category_groups="Home=Bar") == "private"
    assert kind("Bridge", destination_categories=["Bridge"]) == "destination"
    assert kind("Road", destination_categories=["Bridge"]) == "errand"
    assert kind("Supermarket", errand_categories=["Groceries"]) == "errand"
    assert kind("Bude", destination_categories=["Bude"]) == "destination"
    assert group("Bude > Klein", category_groups={"bude": "Pub"}) == group("Bar")
    assert kind("Bridge", category_groups='{"Bridge": "Landmark"}') == "destination"
    assert having(sensitive_categories="Gambling").label_of("Casino").sensitive
    with pytest.raises(ValidationError, match="nothing called 'Nonsense'"):
        ModelSettings(category_groups={"Bude": "Nonsense"})


def test_rhythms_put_lunch_at_lunchtime_and_the_bar_last():
    hardware, deli, bar = RHYTHM[[group("Hardware Store"), group("Deli"), group("Pub")]]
    assert hardware[3] < 0.1 * hardware[11]
    assert 11 <= deli.argmax() <= 13 and bar.argmax() >= 20
    assert RHYTHM.shape == (len(GROUPS), 24) and RHYTHM.min() > 0 and STAY_MINUTES.min() > 0
    assert [root["name"] for root in as_data()] == [root.name for root in ROOTS[1:]]


def test_any_text_is_a_category_that_its_own_name_covers():
    rng = random.Random(0)
    pieces = [
        "home",
        "Bar",
        "shop",
        ">",
        ":",
        "=",
        " ",
        "_",
        "é",
        "\u0301",
        "ß",
        "'",
        "and",
        "家",
        "s",
    ]
    names = {"".join(rng.choices(pieces, k=rng.randint(1, 30))).strip() for _ in range(300)} - {""}
    categories = having(*names)
    for name in names:
        assert categories.numbers_in(name)[0] in categories.below([name]).numbers
