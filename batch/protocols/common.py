"""What the two protocols share: counting hits, choosing settings, and describing the data."""

from collections.abc import Callable, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from flaneur.batch.report import Section
from flaneur.models.compute.jit import Array
from flaneur.models.messages.events import CheckIn
from flaneur.models.papers.base import NO_PLACE, Fitted, Model
from flaneur.models.papers.data import Visits
from flaneur.models.papers.pmf import Pmfsr

VALIDATION_SHARE = 0.2

Progress = Callable[[str], None]
"""Is told what is about to be done."""


class ProtocolError(ValueError):
    """Data that a protocol cannot run on."""


class Size(BaseModel):
    """How much data a protocol ran on."""

    checkins: int
    users: int
    places: int

    @classmethod
    def of(cls, visits: Visits) -> "Size":
        users, places = (len(np.unique(numbers)) for numbers in (visits.user, visits.place))
        return cls(checkins=int(visits.count.sum()), users=users, places=places)

    @classmethod
    def of_checkins(cls, checkins: Sequence[CheckIn]) -> "Size":
        users, places = {each.user_id for each in checkins}, {each.poi_id for each in checkins}
        return cls(checkins=len(checkins), users=len(users), places=len(places))

    def facts(self) -> dict[str, str]:
        counts = {"Check-ins": self.checkins, "Users": self.users, "Places": self.places}
        return {name: f"{count:,}" for name, count in counts.items()}


def check_needs(models: Sequence[Model], visits: Visits) -> None:
    """Refuse a model that would quietly run as a plainer one."""
    if visits.friends is None and any(isinstance(model, Pmfsr) for model in models):
        raise ProtocolError("pmfsr needs --friends")


def split(visits: Visits, train_share: float, seed: int) -> tuple[Visits, Visits]:
    """Training and test visits, neither empty."""
    train, test = visits.split(train_share, seed)
    if not len(test.user):
        raise ProtocolError("no user has been to enough places to hold one out")
    return train, test


def hits(lists: Array, wanted: csr_array) -> Array:
    """Whether each place of each list is in its own row of `wanted`."""
    rows = np.arange(len(lists))[:, None]
    return (wanted[rows, lists].toarray() > 0) & (lists != NO_PLACE)


def precision_at_5(fitted: Fitted, test: Visits) -> float:
    """P@5 over the users who have test places."""
    users = np.unique(test.user)
    return float(hits(fitted.recommend(users, 5), test.counts[users]).mean())


def tuned(model: Model, train: Visits, factors: int, seed: int, progress: Progress) -> Model:
    """The variant that does best on a part held out of the training visits."""
    variants = model.variants()
    if len(variants) == 1:
        return model
    progress(f"Tuning {model.title} among {len(variants)} settings")
    inner, validation = split(train, 1 - VALIDATION_SHARE, seed)
    return max(variants, key=lambda v: precision_at_5(v.fit(inner, factors, seed), validation))


def settings_section(settings: dict[str, dict[str, float]], tuned: bool) -> Section:
    """Each model's settings, and where they came from."""
    sentences = [
        f"{title}: {', '.join(f'{name} {value:g}' for name, value in values.items())}."
        for title, values in settings.items()
        if values
    ]
    origin = "Chosen on validation data." if tuned else "The defaults."
    return Section("Settings", " ".join([origin, *sentences]))
