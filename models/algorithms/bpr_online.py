"""BPR, one check-in at a time.

A journal entry carries its users' vectors and the steps to take, and every process takes them
against its own copy of the place factors. So the copies stay identical with no rows to flush, and
each step sees the one before it however popular the place.
"""

import numpy as np

from flaneur.models.algorithms import bpr
from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.algorithms.negative_sampling import draw_from_region
from flaneur.models.compute.fast_math import f32, u64
from flaneur.models.compute.jit import Array, kernel, lean, part
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers
from flaneur.models.users.update import Records


@lean
def seed_places(factors: PlaceFactors, places: Array, seeds: Array) -> None:
    for i in range(len(places)):
        bpr.seed_vector(seeds[i], factors.vectors[places[i]])
        factors.bias[places[i]] = 0


@part
def load_vector(
    buffers: UserBuffers,
    record: Array,
    distinct: int,
    places: Array,
    factors: PlaceFactors,
    training: int,
    known_places: int,
) -> None:
    """Put a tallied user's vector in the buffers, refitting it if it is from another training."""
    if record[h.TRAINING] == training:
        h.read_vector(record, buffers.vector)
        return
    for row in range(distinct):
        buffers.spots[0, row] = buffers.tally[row, h.PLACE]
    seed, visited = u64(h.unsigned(record[h.PERSON])), buffers.spots[0, :distinct]
    others = buffers.spots[1, : min(bpr.FOLD_IN_STEPS, known_places)]
    drawn = draw_from_region(places, visited, known_places, seed, others)
    bpr.fold_in(buffers.vector, factors.vectors, factors.bias, visited, others[:drawn], seed)


@lean
def take_steps(factors: PlaceFactors, vectors: Array, steps: Array, vector: Array) -> None:
    """A row of `steps` is a row of `vectors`, then the liked places, then the others."""
    pairs = steps.shape[1] // 2
    for i in range(len(steps)):
        for place in steps[min(i + 2, len(steps) - 1), 1:]:
            bpr.fetch(factors.vectors, factors.bias, place)
        user = vectors[steps[i, 0]]
        for f in range(len(vector)):
            vector[f] = f32(user[f]) * f32(1 / h.VECTOR_SCALE)
        for pair in range(1, 1 + pairs):
            liked, other = steps[i, pair], steps[i, pairs + pair]
            bpr.step(
                vector, factors.vectors, factors.bias, liked, other, bpr.RATE, bpr.REGULARISATION
            )
        # Rounding after every check-in makes the result the same for any batch size.
        for f in range(len(vector)):
            user[f] = h.stored(vector[f])


@kernel
def update_user_vectors(
    buffers: UserBuffers,
    places: Array,
    factors: PlaceFactors,
    training: int,
    known_places: int,
    steps: Array,
    old: Records,
    new: Records,
    vectors: Array,
) -> None:
    """Fill `vectors` with the users' own before the steps, and their new records with those after.

    The steps are taken against a copy of the places they touch, so the factors stay as they are.
    """
    learnt = np.zeros(vectors.shape, np.int16)
    for user in range(len(vectors)):
        if new.starts[user + 1] > new.starts[user]:
            record = old.words[old.starts[user] : old.starts[user + 1]]
            distinct = h.tally_all(buffers, record) if record[h.TRAINING] != training else 0
            load_vector(buffers, record, distinct, places, factors, training, known_places)
            for f in range(len(buffers.vector)):
                vectors[user, f] = learnt[user, f] = h.stored(buffers.vector[f])

    touched, local = np.empty(steps.size, np.int32), np.empty_like(steps)
    count = _renumber(buffers, steps, touched, local)
    copy = PlaceFactors(
        np.empty((count, len(buffers.vector)), np.float32), np.empty(count, np.float32)
    )
    for row in range(count):
        copy.bias[row] = factors.bias[touched[row]]
        source, target = factors.vectors[touched[row]], copy.vectors[row]
        for f in range(len(source)):
            target[f] = source[f]
    take_steps(copy, learnt, local, buffers.vector)

    for user in range(len(vectors)):
        if new.starts[user + 1] > new.starts[user]:
            written = new.words[new.starts[user] :]
            written[h.TRAINING] = training
            for word in range(vectors.shape[1] // 2):
                low, high = learnt[user, 2 * word], learnt[user, 2 * word + 1]
                written[h.HEADER + word] = high << 16 | low & 0xFFFF


@part
def _renumber(buffers: UserBuffers, steps: Array, touched: Array, local: Array) -> int:
    """List the places that steps touch, restate the steps by that list, and return its length."""
    count = 0
    for i in range(len(steps)):
        local[i, 0] = steps[i, 0]
        for column in range(1, steps.shape[1]):
            place = steps[i, column]
            if buffers.row_of[place] >= count or touched[buffers.row_of[place]] != place:
                buffers.row_of[place], touched[count] = count, place
                count += 1
            local[i, column] = buffers.row_of[place]
    return count
