"""A seeded, generated world of check-ins, for the demo, tests and benchmarks.

Only the cities' positions are real. Every place, name, person and visit is invented.
"""

from flaneur.batch.generate.world import World, generate

__all__ = ["World", "generate"]
