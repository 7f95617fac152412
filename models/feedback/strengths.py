"""How much each kind of feedback counts. `benchmarks/feedback.py` chose these in a simulation.

An amount is added to a score, which is the logarithm of a place's relevance.
"""

from flaneur.models.units import DAY

WEIGHTS = {"like": 1.0, "save": 1.0, "click": 0.5}
"""What each is worth, in visits to a new place."""
TASTE = 2.0
"""A category that is liked twice as often as usual has 2 to this power times the relevance."""
DISTASTE = 1.0
"""And one that is disliked twice as often has 2 to this power times less."""
BPR_RATE = 0.6
"""The size of the BPR step that each takes on the user's vector."""
OWN_PLACE = 0.5
"""For the liked or saved place itself."""

STATED = 1.5
"""For a category that the user says they like, while nothing else is known of them."""
STATED_YIELDS = 10
"""After this many places visited or given feedback on, half of that is left."""

FATIGUE = 0.2
"""Times the cube of the number of days on which a place was shown and ignored."""
MOST_FATIGUE = 6.0
RECOVERY = 10 * DAY
"""An ignored day counts half after this long."""
