"""The candidates' signals, a tile of `LANES` places at a time."""

import numpy as np

from flaneur.models import bpr, echoes, mgm
from flaneur.models import history as h
from flaneur.models import portrait as habits
from flaneur.models.counts import hour_of, part_of
from flaneur.models.geo import east_km, east_scale, north_km
from flaneur.models.history import Desk
from flaneur.models.jit import Array, inline, part
from flaneur.models.lanes import LANES, load, smaller, spread, store
from flaneur.models.numerics import exp, f32, log
from flaneur.models.portrait import FAR, LONG_AGO
from flaneur.models.search import Scene
from flaneur.models.signal_names import LOG_COUNT, Signal
from flaneur.models.slate import SPOTS
from flaneur.models.state import DAY, GENRES, HOUR, HOURS, PARTS, Factors, Traces
from flaneur.models.traces import BURST, HABIT, TREND


@inline
def at(signal: Signal, lane: int) -> int:
    """Where a tile holds one candidate's signal."""
    return signal.value * LANES + lane


@part
def measure(scene: Scene, traces: Traces, factors: Factors, desk: Desk) -> None:
    """Fill the slate's tiles. The last is padded with repeats of the last candidate."""
    ask, slate, sizes = scene.ask, scene.slate, scene.portrait.sizes[0]
    tiles = (sizes.candidates + LANES - 1) // LANES
    lat, lon = slate.position[0, : tiles * LANES], slate.position[1, : tiles * LANES]
    for i in range(tiles * LANES):
        place = slate.place[i] = slate.place[min(i, sizes.candidates - 1)]
        lat[i], lon[i] = scene.places[place].lat, scene.places[place].lon
    mgm.log_probability(desk.centres[: sizes.centres], ask.alpha, lat, lon, slate.geography[0])
    fine = desk.fine_centres[: sizes.fine_centres]
    mgm.log_probability(fine, ask.alpha, lat, lon, slate.geography[1])

    for index in range(tiles):
        tile, first = slate.signals[index], index * LANES
        _distances(scene, first, tile)
        _of_places(scene, traces, first, tile)
        _of_people(scene, traces, factors, desk, first, tile)
        for i in range(LOG_COUNT * LANES):
            tile[i] = log(tile[i])
        if ask.include_visited:
            _of_returns(scene, desk, first, tile)


@inline
def _from_spot(tile: Array, spots: Array, spot: int) -> float:
    """Squared distances from a spot, while `NEAR` and `AREA` still hold east and north."""
    east = load(tile, Signal.NEAR.value) - spread(spots[spot].east)
    north = load(tile, Signal.AREA.value) - spread(spots[spot].north)
    return smaller(east * east + north * north, spread(FAR))


@part
def _distances(scene: Scene, first: int, tile: Array) -> None:
    ask, slate, spots, sizes = scene.ask, scene.slate, scene.portrait.spots, scene.portrait.sizes[0]
    scale, lat, lon = east_scale(ask.lat), slate.position[0, first:], slate.position[1, first:]
    coarse, fine = slate.geography[0, first:], slate.geography[1, first:]
    for lane in range(LANES):
        tile[at(Signal.NEAR, lane)] = east_km(lon[lane], ask.lon, scale)
        tile[at(Signal.AREA, lane)] = north_km(lat[lane], ask.lat)
        tile[at(Signal.MGM, lane)] = max(coarse[lane], f32(-6))
        tile[at(Signal.FINE_MGM, lane)] = max(fine[lane], f32(-6))

    skipped = int(sizes.last >= 0)
    for signal, spot in (
        (Signal.SECOND_LAST, skipped),
        (Signal.THIRD_LAST, skipped + 1),
        (Signal.FAVOURITE, SPOTS),
    ):
        squared = _from_spot(tile, spots, spot if spot < sizes.spots else SPOTS)
        store(tile, signal.value, squared + spread(0.01))
    closest = spread(FAR)
    usual = hourly = lately = spread(0.01)
    for spot in range(skipped, sizes.spots):
        squared = _from_spot(tile, spots, spot)
        closest, kernel = smaller(closest, squared), spread(1) / (squared + spread(0.05))
        usual = usual + kernel * spread(spots[spot].usual)
        hourly = hourly + kernel * spread(spots[spot].hourly)
        lately = lately + kernel * spread(spots[spot].lately)
    store(tile, Signal.CLOSEST.value, closest + spread(0.0025))
    store(tile, Signal.USUAL.value, usual)
    store(tile, Signal.HOURLY.value, hourly)
    store(tile, Signal.LATELY.value, lately)

    east, north = load(tile, Signal.NEAR.value), load(tile, Signal.AREA.value)
    squared = east * east + north * north
    store(tile, Signal.NEAR.value, smaller(squared, spread(FAR)) + spread(0.0025))
    store(tile, Signal.AREA.value, squared + spread(1))


@part
def _of_places(scene: Scene, traces: Traces, first: int, tile: Array) -> None:
    """Signals that are the same for every user."""
    ask, counts = scene.ask, scene.counts
    hour, part_ = hour_of(ask.local), part_of(ask.local)
    day, clock = hour - hour % 24, hour % 24
    before, after = day + (clock + 23) % 24, day + (clock + 1) % 24
    other_days = (hour + 24) % HOURS
    # Slow signals stop at the city's last check-in, or a late query would find them all faded.
    then = min(ask.time, traces.city_clock[ask.city] + HOUR)
    total = this_hour = f32(1)
    for genre in range(GENRES):
        total += f32(counts.genre_hours[HOURS, genre])
        this_hour += f32(counts.genre_hours[hour, genre])
    for lane in range(LANES):
        place = scene.slate.place[first + lane]
        row, hours = scene.places[place], counts.hours[place]
        tile[at(Signal.VISITORS, lane)], tile[at(Signal.LOYALTY, lane)] = row.visitors, row.checkins
        tile[at(Signal.BURST, lane)], tile[at(Signal.TREND, lane)] = row.burst, row.trend
        tile[at(Signal.HABIT, lane)], tile[at(Signal.DRAW, lane)] = row.habit, row.draw
        tile[at(Signal.AGE, lane)] = abs(then - row.born) if row.born else 0
        tile[at(Signal.IDLE, lane)] = abs(then - row.seen)
        near_hours = np.int64(hours[before]) + hours[after] + hours[other_days]
        tile[at(Signal.HOUR, lane)] = 2 * np.int64(hours[hour]) + near_hours
        tile[at(Signal.PART, lane)] = counts.parts[place, part_]
        tile[at(Signal.GENRE_HOUR, lane)] = counts.genre_hours[hour, row.genre]
        tile[at(Signal.GENRE, lane)] = counts.genre_hours[HOURS, row.genre]
        tile[at(Signal.BLOCK, lane)] = counts.crowds[row.block] + 1
        tile[at(Signal.DISTRICT, lane)] = counts.crowds[row.district] + 1

    share, paused = this_hour / total, exp(f32(then - ask.time) / f32(BURST))
    for lane in range(LANES):
        visitors, checkins = (
            tile[at(Signal.VISITORS, lane)] + f32(1),
            tile[at(Signal.LOYALTY, lane)],
        )
        idle, genre = tile[at(Signal.IDLE, lane)], tile[at(Signal.GENRE, lane)]
        genre_hour = (tile[at(Signal.GENRE_HOUR, lane)] / share + f32(200)) / (genre + f32(200))
        tile[at(Signal.VISITORS, lane)] = visitors
        tile[at(Signal.LOYALTY, lane)] = (checkins + f32(1)) / visitors
        tile[at(Signal.DRAW, lane)] /= visitors + f32(1)
        burst = tile[at(Signal.BURST, lane)] * exp(-idle / f32(BURST)) * paused
        tile[at(Signal.BURST, lane)] = burst + f32(0.05)
        tile[at(Signal.TREND, lane)] = tile[at(Signal.TREND, lane)] * exp(-idle / f32(TREND)) + f32(
            0.1
        )
        tile[at(Signal.HABIT, lane)] = tile[at(Signal.HABIT, lane)] * exp(-idle / f32(HABIT)) + f32(
            0.2
        )
        tile[at(Signal.AGE, lane)] = min(tile[at(Signal.AGE, lane)], f32(365 * DAY)) / f32(
            DAY
        ) + f32(1)
        idle += f32(ask.time - then) * f32(idle < f32(DAY))
        tile[at(Signal.IDLE, lane)] = min(idle, f32(180 * DAY)) / f32(HOUR) + f32(0.05)
        hours = tile[at(Signal.HOUR, lane)] / (f32(5) * share) + f32(10) * genre_hour
        tile[at(Signal.HOUR, lane)] = hours / (checkins + f32(10))
        tile[at(Signal.PART, lane)] = (tile[at(Signal.PART, lane)] * f32(PARTS) + f32(20)) / (
            checkins + f32(20)
        )
        tile[at(Signal.GENRE_HOUR, lane)] = genre_hour
        tile[at(Signal.GENRE, lane)] = genre / total + f32(0.0005)


@part
def _of_people(
    scene: Scene, traces: Traces, factors: Factors, desk: Desk, first: int, tile: Array
) -> None:
    """Signals from the user's tastes and from other people's visits."""
    portrait, sizes = scene.portrait, scene.portrait.sizes[0]
    origin = scene.places[sizes.last].genre if sizes.last >= 0 else 0
    moves = f32(traces.moves_from[origin]) if sizes.last >= 0 else f32(0)
    for lane in range(LANES):
        place = scene.slate.place[first + lane]
        genre = scene.places[place].genre
        taste, echo = portrait.tastes[genre], portrait.echoes[portrait.echo_of[place]]
        tile[at(Signal.MOVE, lane)] = traces.moves[origin, genre]
        tile[at(Signal.TASTE, lane)] = taste[habits.TRIED]
        tile[at(Signal.RECENT_TASTE, lane)] = taste[habits.LATELY]
        tile[at(Signal.HOURLY_TASTE, lane)] = taste[habits.HOURLY]
        tile[at(Signal.JUST_HAD, lane)] = taste[habits.JUST_HAD]
        tile[at(Signal.PEERS, lane)] = echo[echoes.PEERS] + f32(0.1)
        tile[at(Signal.PEERS_NOW, lane)] = echo[echoes.PEERS_NOW] + f32(0.01)
        tile[at(Signal.COMPANY, lane)] = echo[echoes.COMPANY] + f32(0.5)
        tile[at(Signal.COMPANY_NOW, lane)] = echo[echoes.COMPANY_NOW] + f32(0.02)
        tile[at(Signal.ONWARD, lane)] = echo[echoes.ONWARD] + f32(0.5)
        tile[at(Signal.INWARD, lane)] = echo[echoes.INWARD] + f32(0.5)
        tile[at(Signal.RELATED, lane)] = echo[echoes.RELATED] + f32(0.5)
        tile[at(Signal.BPR, lane)] = bpr.score(desk.vector, factors.vectors, factors.bias, place)

    # Tastes are held against the category's share of everyone's visits. With no categories that
    # share is 1, and they say nothing.
    tried = f32(min(sizes.distinct, 256))
    for lane in range(LANES):
        usual = tile[at(Signal.GENRE, lane)]
        named = f32(usual < f32(1))
        seen = tile[at(Signal.MOVE, lane)] * f32(moves > 0)
        tile[at(Signal.MOVE, lane)] = (seen / usual + f32(100)) / (moves + f32(100))
        tile[at(Signal.TASTE, lane)] = (tile[at(Signal.TASTE, lane)] / usual + f32(30)) / (
            tried + f32(30)
        )
        tile[at(Signal.RECENT_TASTE, lane)] = tile[at(Signal.RECENT_TASTE, lane)] * named + f32(0.3)
        tile[at(Signal.HOURLY_TASTE, lane)] = tile[at(Signal.HOURLY_TASTE, lane)] * named + f32(0.3)
        tile[at(Signal.JUST_HAD, lane)] = tile[at(Signal.JUST_HAD, lane)] * named + f32(0.1)


@part
def _of_returns(scene: Scene, desk: Desk, first: int, tile: Array) -> None:
    """Signals from the user's own visits to each candidate."""
    spots, sizes = scene.portrait.spots, scene.portrait.sizes[0]
    for lane in range(LANES):
        place = scene.slate.place[first + lane]
        row = h.row_in_tally(desk, sizes.distinct, place)
        visits = desk.tally[row, h.COUNT] if row >= 0 else 0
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
