"""The small facts kept beside the data: where the journal stands, and how far Kafka was read."""

from typing import NamedTuple, Self

from pydantic import BaseModel, Field

from flaneur.models.storage.stored_format import FORMAT as FORMAT

Partition = tuple[str, int]


class Cursor(NamedTuple):
    """The next offset to apply from a partition, and which incarnation of the topic it is in."""

    topic_id: str
    offset: int

    def __str__(self) -> str:
        return f"{self.topic_id}:{self.offset}"

    @classmethod
    def parse(cls, text: str) -> Self:
        topic_id, _, offset = text.rpartition(":")
        return cls(topic_id, int(offset))


class Counters(BaseModel):
    """Totals that move in the same commit as what they count."""

    checkins: int = 0
    duplicates: int = 0
    rejected: int = 0
    users: int = 0
    expired: int = 0
    swept: int = 0
    """Stored visits that the retention has removed."""
    erased: int = 0
    forgotten: int = 0
    lost: int = 0
    """Records that Kafka's retention removed before they were read."""
    resets: int = 0
    """Partitions read again from the start, because their log was recreated or cut short."""


class Head(Counters):
    """A namespace's `head` hash. The defaults describe one that nothing has written to."""

    format: int = FORMAT
    erasure_key: str = Field("", repr=False)

    position: str = "0-0"
    """The last journal entry, as "<sequence number>-<random token>"."""
    base: str = "0-0"
    """The last entry that the snapshot covers."""
    noted: str = "0-0"
    """The entry as of which places were counted."""
    trimmed: int = 0
    """Entries up to this sequence number are gone."""
    erasure: int = 0
    """The sequence number of the last entry that erased a user."""
    erasure_since: float | None = None
    """About when the oldest erasure that is still pending was made."""
    cleared: int = 0
    """Erasures up to this sequence number have left the journal and the snapshot."""
    rewritten: int = 0
    """Those up to this one have left Redis's files too."""
    written: int = 0
    """The weight in bytes of all entries ever written."""
    compacted: int = Field(0, alias="folded")
    """How much of that the snapshot covers."""

    lineage: str = ""
    """Changes when a retrain, a rollback or new settings replace the engine."""
    settings: str | None = None
    """The model settings that were chosen, as JSON (see config.py)."""
    snapshot: str | None = None
    snapshot_bytes: int = 0
    previous: str | None = None
    """The model kept for rollback."""

    places: int = 0
    private_places: int = 0
    unparsed_hours: int = 0
    version: int = 0
    last_version: int = 0
    trained_at: float | None = None
    lost_at: float = 0
    """When records were last found lost."""

    @property
    def counters(self) -> dict[str, int]:
        return self.model_dump(include=set(Counters.model_fields))

    @property
    def erasure_pending(self) -> bool:
        """Whether an erased user's visits are still in the journal or the snapshot."""
        return self.erasure > self.trimmed

    @property
    def last_cleared(self) -> int:
        return self.cleared if self.erasure_pending else self.erasure

    @property
    def rewrite_pending(self) -> bool:
        """Whether Redis's files may hold a user who has left its memory."""
        return self.last_cleared > self.rewritten


def sequence(position: str) -> int:
    """How many entries had been written at a position."""
    return int(position.partition("-")[0])
