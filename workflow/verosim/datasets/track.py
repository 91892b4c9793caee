"""The steps and turns of a path, from its positions."""

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.rows import Rows
from verosim.errors import InputError, Problem
from verosim.study.dataset import Track

EARTH_RADIUS_KM = 6371.0088
"""The mean radius. Distances on a sphere are within 0.6% of those on the ellipsoid."""


def track_columns(frame: pd.DataFrame, track: Track) -> dict[str, Floats]:
    """`step` leads to a path's next row. `turn` is the outgoing heading minus the incoming one, anticlockwise."""
    if taken := [name for name in ("step", "turn") if name in frame]:
        name = taken[0]
        raise InputError(Problem("track", f"adds {name}, which the table has. Set rename: {{{name}: own_{name}}}."))
    named = {name: f"track.{key}" for key, name in track.model_dump(exclude_none=True).items()}
    rows = Rows(frame, named, {track.within} if track.within else set(), "the table")
    paths = np.zeros(len(rows), int)
    with rows.checking("track"):
        east, north = rows.numbers(str(track.x or track.lon)), rows.numbers(str(track.y or track.lat))
        if track.lat:
            remedy = "Give degrees, and check whether lon and lat are swapped. For a map grid, use x and y."
            rows.refuse(np.abs(north) > 90, f"{track.lat} is no latitude", remedy, north)
            rows.refuse(np.abs(east) > 360, f"{track.lon} is no longitude", remedy, east)
        if track.within:
            rows.refuse(rows.absent(track.within), f"{track.within} is empty", "Say which path each row is on.")
            paths = pd.factorize(rows.labels(track.within))[0]
    rows.stop_at_faults()

    order = np.argsort(paths, kind="stable")
    length, leaving, arriving = (_on_sphere if track.lat else _on_plane)(east[order], north[order])
    length[np.diff(paths[order]) != 0] = np.nan
    change = np.where((length[1:] > 0) & (length[:-1] > 0), leaving[1:] - arriving[:-1], np.nan)
    step, turn = np.full((2, len(rows)), np.nan)
    step[order[:-1]] = length
    turn[order[1:-1]] = np.pi - (np.pi - change) % (2 * np.pi)
    return {"step": step, "turn": turn}


def _on_plane(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Each step's length, and its heading at its start and at its end, anticlockwise from east."""
    heading = np.arctan2(np.diff(y), np.diff(x))
    return np.hypot(np.diff(x), np.diff(y)), heading, heading


def _on_sphere(lon: Floats, lat: Floats) -> tuple[Floats, Floats, Floats]:
    """The same along great circles, whose heading changes on the way. The arctangent keeps short steps' digits."""
    apart, start, end = np.radians((np.diff(lon) + 180) % 360 - 180), np.radians(lat[:-1]), np.radians(lat[1:])
    versine = 2 * np.sin(apart / 2) ** 2
    east, north = np.cos(end) * np.sin(apart), np.sin(end - start) + np.sin(start) * np.cos(end) * versine
    arc = np.arctan2(np.hypot(east, north), np.cos(end - start) - np.cos(start) * np.cos(end) * versine)
    arriving = np.arctan2(np.sin(end - start) - np.cos(start) * np.sin(end) * versine, np.cos(start) * np.sin(apart))
    return EARTH_RADIUS_KM * arc, np.arctan2(north, east), arriving
