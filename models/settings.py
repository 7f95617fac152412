"""The engine's settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Sampler = Literal["uniform", "nearby"]


class ModelSettings(BaseModel):
    """What the engine learns and shows. Give every worker of a namespace the same values."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    private_categories: tuple[str, ...] = (
        "Home (private)",
        "Home",
        "Private Residence",
        "Residential Building (Apartment / Condo)",
        "Apartment or Condo",
        "Residence",
    )
    """Places in these categories stay out of answers and category weights."""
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
