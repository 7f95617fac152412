"""The candidates' signals, a tile of `LANES` places at a time.

Each group first gathers plain numbers into its rows of the tile, one place at a time, and then
turns whole rows into signals.
"""

from typing import Any, NamedTuple

import numpy as np

from flaneur.models.algorithms import bpr, mgm
from flaneur.models.algorithms.bpr import PlaceFactors
from flaneur.models.compute.fast_math import f32, i64, log, u64
from flaneur.models.compute.jit import Array, inline, part
from flaneur.models.compute.lanes import LANES, load, prefetch, spread, store
from flaneur.models.compute.simd import larger, smaller, total
from flaneur.models.features import echoes
from flaneur.models.features.portrait import DAY_TRIP_KM, FAR, LONG_AGO
from flaneur.models.features.signal_names import LOG_COUNT, MASSES, Context, Signal
from flaneur.models.features.state import Traces
from flaneur.models.features.traces import BURST, HABIT, TODAY, TREND
from flaneur.models.geo.distance import east_km, east_scale, north_km
from flaneur.models.places.arrays import HOURS, PARTS
from flaneur.models.places.slot_counts import part_of
from flaneur.models.ranking.workspace import GENRE_SIGNALS, SPOTS
from flaneur.models.retrieval.best_first import Scene
from flaneur.models.units import DAY, HOUR
from flaneur.models.users import record as h
from flaneur.models.users.record import UserBuffers


class _Moment(NamedTuple):
    """The time of the query, as signals need it."""

    hour: int
    part: int
    then: int
    """Slow signals stop at the city's last check-in, or a late query would find them all faded."""
    hour_share: float


@inline
def at(signal: Signal, lane: int) -> int:
    """Where a tile holds one candidate's signal."""
    return signal.value * LANES + lane


@inline
def _get(tile: Array, signal: Signal) -> Any:
    return load(tile, signal.value)


@inline
def _put(tile: Array, signal: Signal, value: Any) -> None:
    store(tile, signal.value, value)


@part
def measure(
    scene: Scene, traces: Traces, factors: PlaceFactors, buffers: UserBuffers, start: int
) -> None:
    """Fill the tiles of candidates from `start` on. The last tile is padded with repeats."""
    request, slate, sizes = scene.request, scene.slate, scene.portrait.sizes[0]
    tiles = range(start // LANES, (sizes.candidates + LANES - 1) // LANES)
    span = slice(tiles.start * LANES, tiles.stop * LANES)
    for i in range(sizes.candidates, span.stop):
        slate.place[i] = slate.place[i - 1]
    lat, lon = slate.position[0][span], slate.position[1][span]
    for i, place in enumerate(slate.place[span]):
        lat[i], lon[i] = scene.places[place].lat, scene.places[place].lon
    coarse, fine = buffers.centres[: sizes.centres], buffers.fine_centres[: sizes.fine_centres]
    mgm.log_probability(coarse, request.alpha, lat, lon, slate.geography[0][span])
    mgm.log_probability(fine, request.alpha, lat, lon, slate.geography[1][span])

    then, masses = min(request.time, traces.city_clock[request.city] + HOUR), slate.spare[0]
    share = f32(sizes.in_hour / sizes.checkins)
    moment = _Moment(sizes.hour, part_of(request.local), then, share)
    for i in range(MASSES):
        store(masses, i, spread(0))
    # Each loop over a tile fetches what a later one reads. Asked for in a burst, most is dropped.
    for place in slate.place[span][:LANES]:
        _fetch_taste(scene, factors, place)
    for index in tiles:
        tile, first = slate.signals[index], index * LANES
        _distances(scene, first, tile)
        for lane in range(LANES):
            _fetch_visits(scene, moment, traces, slate.place[first + lane])
            _of_people(scene, factors, buffers, slate.place[first + lane], tile, lane)
        _of_places(scene, moment, first, tile)
        for lane in range(LANES):
            _fetch_taste(scene, factors, slate.place[min(first + LANES + lane, span.stop - 1)])
            callers = traces.callers[slate.place[first + lane]]
            kin, hourly, age = echoes.of_callers(callers, scene.portrait, request.time, then)
            tile[at(Signal.KIN, lane)], tile[at(Signal.CALLED_NOW, lane)] = kin, hourly
            tile[at(Signal.CALLED_AGO, lane)] = age
        _add_masses(tile, sizes.candidates - first, masses, slate.spare[1])
        for i in range(LOG_COUNT * LANES):
            tile[i] = log(tile[i])
        if request.include_visited:
            _of_returns(scene, buffers, first, tile)
    for i in range(MASSES if start == 0 else 0):
        mass = total(load(masses, i)) + f32(0.1)
        scene.portrait.context[Context.NEAR_MASS + i] = f32(0.3) * log(mass)


@inline
def _fetch_visits(scene: Scene, moment: _Moment, traces: Traces, place: int) -> None:
    for hour in (moment.hour, (moment.hour + 24) % HOURS):
        prefetch(scene.counts.hours[place], 2 * hour)
    prefetch(scene.counts.parts[place], 4 * moment.part)
    for byte in (0, 64, 124):
        prefetch(traces.callers[place], byte)


@inline
def _fetch_taste(scene: Scene, factors: PlaceFactors, place: int) -> None:
    prefetch(scene.portrait.echo_of, 2 * place)
    bpr.fetch(factors.vectors, factors.bias, place)


@inline
def _from(tile: Array, east: float, north: float) -> Any:
    """Squared distances from a point, while `NEAR` and `AREA` still hold east and north."""
    across, up = _get(tile, Signal.NEAR) - east, _get(tile, Signal.AREA) - north
    return smaller(across * across + up * up, FAR)


@inline
def _distances(scene: Scene, first: int, tile: Array) -> None:
    request, slate, spots, sizes = (
        scene.request,
        scene.slate,
        scene.portrait.spots,
        scene.portrait.sizes[0],
    )
    scale, lat, lon = east_scale(request.lat), slate.position[0, first:], slate.position[1, first:]
    for lane in range(LANES):
        tile[at(Signal.NEAR, lane)] = east_km(lon[lane], request.lon, scale)
        tile[at(Signal.AREA, lane)] = north_km(lat[lane], request.lat)
    _put(tile, Signal.MGM, larger(load(slate.geography[0], first // LANES), -6))
    _put(tile, Signal.FINE_MGM, larger(load(slate.geography[1], first // LANES), -6))

    skipped = int(sizes.last >= 0)
    second = spots[skipped if skipped < sizes.spots else SPOTS]
    third = spots[skipped + 1 if skipped + 1 < sizes.spots else SPOTS]
    _put(tile, Signal.AHEAD, _from(tile, -second.east, -second.north) + 0.01)
    _put(tile, Signal.SECOND_LAST, _from(tile, second.east, second.north) + 0.01)
    _put(tile, Signal.THIRD_LAST, _from(tile, third.east, third.north) + 0.01)
    _put(tile, Signal.FAVOURITE, _from(tile, spots[SPOTS].east, spots[SPOTS].north) + 0.01)
    closest = spread(FAR)
    usual = hourly = lately = spread(0.01)
    for spot in spots[skipped : sizes.spots]:
        squared = _from(tile, spot.east, spot.north)
        closest, kernel = smaller(closest, squared), 1.0 / (squared + 0.05)
        usual = usual + kernel * spot.usual
        hourly = hourly + kernel * spot.hourly
        lately = lately + kernel * spot.lately
    _put(tile, Signal.CLOSEST, closest + 0.0025)
    _put(tile, Signal.USUAL, usual)
    _put(tile, Signal.HOURLY, hourly)
    _put(tile, Signal.LATELY, lately)

    east, north = _get(tile, Signal.NEAR), _get(tile, Signal.AREA)
    squared = east * east + north * north
    _put(tile, Signal.NEAR, smaller(squared, FAR) + 0.001)
    _put(tile, Signal.AREA, smaller(squared, DAY_TRIP_KM**2) + 1.0)
    store(slate.geography[2], first // LANES, larger(squared * DAY_TRIP_KM**-2, 1))


@inline
def _decay(idle: Any, scale: float) -> Any:
    """exp(−idle / scale), as the 16th power of a short series."""
    x = smaller(idle * (1 / (16 * scale)), 4)
    root = 1.0 / (1.0 + x + 0.5 * x * x)
    for _ in range(4):
        root = root * root
    return root


@inline
def _of_places(scene: Scene, moment: _Moment, first: int, tile: Array) -> None:
    """Signals that are the same for every user."""
    counts, hour, then = scene.counts, u64(moment.hour), moment.then
    day, clock = moment.hour - moment.hour % 24, moment.hour % 24
    before, after = u64(day + (clock + 23) % 24), u64(day + (clock + 1) % 24)
    other_days, candidates = u64((moment.hour + 24) % HOURS), scene.slate.place[first:]
    for lane in range(LANES):
        row, hours = scene.places[candidates[lane]], counts.hours[candidates[lane]]
        tile[at(Signal.VISITORS, lane)], tile[at(Signal.LOYALTY, lane)] = row.visitors, row.checkins
        tile[at(Signal.BURST, lane)], tile[at(Signal.TODAY, lane)] = row.burst, row.today
        tile[at(Signal.TREND, lane)], tile[at(Signal.HABIT, lane)] = row.trend, row.habit
        tile[at(Signal.DRAW, lane)], tile[at(Signal.WAIT, lane)] = row.draw, row.wait
        tile[at(Signal.AGE, lane)] = abs(then - row.born) if row.born else 0
        tile[at(Signal.IDLE, lane)] = abs(then - row.seen)
        near_hours = i64(hours[before]) + hours[after] + hours[other_days]
        tile[at(Signal.HOUR, lane)] = 2 * i64(hours[hour]) + near_hours
        tile[at(Signal.PART, lane)] = counts.parts[candidates[lane], u64(moment.part)]
        tile[at(Signal.BLOCK, lane)] = counts.cell_places[u64(row.block)] + 1
        tile[at(Signal.DISTRICT, lane)] = counts.cell_places[u64(row.district)] + 1

    visitors, checkins = _get(tile, Signal.VISITORS) + 1.0, _get(tile, Signal.LOYALTY)
    _put(tile, Signal.VISITORS, visitors)
    _put(tile, Signal.LOYALTY, (checkins + 1.0) / visitors)
    _put(tile, Signal.DRAW, _get(tile, Signal.DRAW) / (visitors + 1.0))
    _put(tile, Signal.WAIT, _get(tile, Signal.WAIT) / (visitors + 1.0))

    idle, pause = _get(tile, Signal.IDLE), f32(scene.request.time - then)
    _put(tile, Signal.BURST, _get(tile, Signal.BURST) * _decay(idle + pause, BURST) + 0.05)
    _put(tile, Signal.TODAY, _get(tile, Signal.TODAY) * _decay(idle + pause, TODAY) + 0.1)
    _put(tile, Signal.TREND, _get(tile, Signal.TREND) * _decay(idle, TREND) + 0.15)
    _put(tile, Signal.HABIT, _get(tile, Signal.HABIT) * _decay(idle, HABIT) + 0.2)
    _put(tile, Signal.AGE, smaller(_get(tile, Signal.AGE) * (1 / DAY), 365) + 1.0)
    _put(tile, Signal.IDLE, smaller((idle + min(pause, f32(DAY))) * (1 / HOUR), 180 * 24) + 0.05)

    # A place's share of the hour is smoothed towards its category's.
    this_hour = _get(tile, Signal.HOUR) / (5 * moment.hour_share)
    _put(tile, Signal.HOUR, (this_hour + 10.0 * _get(tile, Signal.GENRE_HOUR)) / (checkins + 10.0))
    _put(tile, Signal.PART, (_get(tile, Signal.PART) * f32(PARTS) + 20.0) / (checkins + 20.0))


@inline
def _of_people(
    scene: Scene, factors: PlaceFactors, buffers: UserBuffers, place: int, tile: Array, lane: int
) -> None:
    """Signals from the user's tastes and from other people's visits."""
    portrait = scene.portrait
    category_row, echo = (
        u64(scene.places[place].category_row),
        portrait.echoes[portrait.echo_of[place]],
    )
    for row in range(GENRE_SIGNALS):
        tile[at(Signal.GENRE_HOUR, row * LANES + lane)] = portrait.genres[row, category_row]
    for column in range(echoes.RELATED + 1):
        tile[at(Signal.PEERS, column * LANES + lane)] = echo[column] + _ECHO_FLOORS[column]
    tile[at(Signal.BPR, lane)] = bpr.score(buffers.vector, factors.vectors, factors.bias, place)


_ECHO_FLOORS = np.array([0.1, 0.01, 0.5, 0.02, 0.5, 0.5, 0.5], np.float32)


@inline
def _add_masses(tile: Array, left: int, masses: Array, spare: Array) -> None:
    """Sum what the candidates offer. How likely a near place is depends on how many there are."""
    for lane in range(LANES):
        spare[lane] = lane < left
    real, area = load(spare, 0), _get(tile, Signal.AREA)
    habit = _get(tile, Signal.HABIT) * real
    store(masses, 0, load(masses, 0) + habit * 0.01 / (_get(tile, Signal.NEAR) + 0.005))
    store(masses, 1, load(masses, 1) + habit * 0.1 / (area * area))
    store(masses, 2, load(masses, 2) + habit * 0.001 * _get(tile, Signal.USUAL))
    store(masses, 3, load(masses, 3) + real * (_get(tile, Signal.BURST) - 0.05))
    store(masses, 4, load(masses, 4) + real * (_get(tile, Signal.PEERS_NOW) - 0.01))
    store(masses, 5, load(masses, 5) + real * (_get(tile, Signal.COMPANY_NOW) - 0.02))
    store(masses, 6, load(masses, 6) + real * (_get(tile, Signal.ONWARD) - 0.5))


@part
def _of_returns(scene: Scene, buffers: UserBuffers, first: int, tile: Array) -> None:
    """Signals from the user's own visits to each candidate."""
    spots, sizes = scene.portrait.spots, scene.portrait.sizes[0]
    for lane in range(LANES):
        place = scene.slate.place[first + lane]
        row = h.row_in_tally(buffers, sizes.distinct, place)
        visits = buffers.tally[row, h.COUNT] if row >= 0 else 0
        since, hourly, follows = LONG_AGO, f32(0), 0
        for spot in range(sizes.spots if visits else 0):
            if spots[spot].place == place:
                since, hourly, follows = spots[spot].time, spots[spot].hourly, spots[spot].follows
        tile[at(Signal.VISITS, lane)] = log(f32(1 + visits))
        tile[at(Signal.SINCE, lane)] = log(f32(LONG_AGO + HOUR) / f32(since + HOUR))
        tile[at(Signal.AT_THIS_HOUR, lane)] = log(f32(1) + f32(4) * max(hourly, f32(0)))
        tile[at(Signal.AFTER_LAST, lane)] = log(f32(1 + follows))
        tile[at(Signal.IS_LAST, lane)] = place == sizes.last
        tile[at(Signal.KNOWN, lane)] = visits > 0
