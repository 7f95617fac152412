"""A day out: an ordered walk that maximises relevance and coverage within a time and a distance."""
