"""The engine's settings."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Sampler = Literal["uniform", "nearby"]


def _split_names(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith("["):
        return orjson.loads(value)
    return [name.strip() for name in value.split(",") if name.strip()]


def _split_pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith("{"):
        return orjson.loads(value)
    pairs = (pair.rpartition("=") for pair in _split_names(value))
    return {name.strip(): group.strip() for name, _, group in pairs}


def _in_tree(groups: dict[str, str]) -> dict[str, str]:
    # Imported here so that they are no part of the source that compiled kernels are cached by.
    from flaneur.models.taxonomy.classifier import group_of
    from flaneur.models.taxonomy.words import path_of

    for name, group in groups.items():
        if not name.strip():
            raise ValueError("give each as category=group")
        if not group_of(path_of(group)):
            raise ValueError(f"the category tree has nothing called {group!r}")
    return groups


_MAX_NAMES = 10_000
Names = Annotated[tuple[str, ...], Field(max_length=_MAX_NAMES), BeforeValidator(_split_names)]
Groups = Annotated[
    dict[str, str],
    Field(max_length=_MAX_NAMES),
    BeforeValidator(_split_pairs),
    AfterValidator(_in_tree),
]


class ModelSettings(BaseModel):
    """What the engine learns and shows. Give every worker of a namespace the same values."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    private_categories: Names = ()
    """Categories to keep private, as homes always are. Comma-separated, or JSON."""
    errand_categories: Names = ()
    """Categories to treat as errands, besides those of the category tree."""
    destination_categories: Names = ()
    """Categories to recommend although the tree or errand_categories calls them errands."""
    sensitive_categories: Names = ()
    """Categories that no reason may name, besides those of the category tree."""
    category_groups: Groups = {}
    """Where your own categories go in the tree, as category=group pairs or a JSON object."""
    min_visitors: int = Field(default=1, ge=1)
    """People who must have been to a place outside the catalogue before it is recommended."""
    retention_days: float | None = Field(default=None, gt=0)
    """Visits older than this are removed. By default they are kept."""
    slots: Literal["day", "part"] = "day"
    """Category counts are sliced by day of the week, or also by six-hour part of the day."""
    centre_km: float = Field(default=15.0, gt=0)
    """MGM's d: the radius of a centre."""
    fine_centre_km: float = Field(default=1.0, gt=0)
    """The radius of the finer centres that rank places inside a city."""
    centre_share: float = Field(default=0.02, ge=0, le=1)
    """MGM's θ: the least share of a user's check-ins that makes a centre."""
    centre_alpha: float = Field(default=0.2, gt=0, le=1)
    """MGM's α: how much more a busier centre counts."""
    factors: int = Field(default=32, ge=1, le=256)
    """The length of BPR vectors. A change takes effect at the next retrain."""
    sampler: Sampler = "uniform"
    """BPR's negatives: uniform supports bpr and bprlr1, nearby supports bprlr2."""
    seed: int = Field(default=0, ge=0)
    """Seeds the retrain."""
