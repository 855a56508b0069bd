"""A QGIS project that shows a run straight from its store."""

import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import shapely

from ...common.times import parse_duration
from ...model.entities import MUNITION_KINDS
from ...model.game import Feature, Game
from ...model.geodesy import Area, area_around, unwrap_area, widen_area
from ...model.view.tracks import CONTACT, DROPPED, LIFETIME_S, RELATIONS, SEEN_DESTROYED, TAKEN_BACK
from ..database import quoted
from ..geopackage import GeoPackage
from ..reading import Run
from ..schema import MEASURES, TABLES
from .common import COLOURS, colour_names, date_text
from .qgis_symbols import markers

_EARTH_RADIUS_M = 6_378_137.0
_MERCATOR_LIMIT_DEG = 85.0
_DEFAULT_FRAME_S = 60.0
_NAMING = "b.id, b.run_id, b.entity_id, b.side, b.kind"
_GEOMETRIES = {"Point": "Point", "Line": "LineString", "Polygon": "Polygon"}
_PATH_MARKS = {ord(mark): f"\\u{ord(mark):04x}" for mark in "|./"}


class Mercator(NamedTuple):
    code: str
    parameters: str
    middle_lon: float
    eccentricity: float


_WEB = Mercator(
    "EPSG:3857",
    "+a=6378137 +b=6378137 +lat_ts=0 +lon_0=0 +x_0=0 +y_0=0 +k=1 +units=m +nadgrids=@null",
    0.0,
    0.0,
)
# It is not cut at 180°.
_PACIFIC = Mercator(
    "EPSG:3832", "+lon_0=150 +k=1 +x_0=0 +y_0=0 +datum=WGS84 +units=m", 150.0, 0.0818191908426
)


class Layer(NamedTuple):
    title: str
    style: str  # a macro of the template
    geometry: str
    source: str
    timing: str = ""  # "period", "growing", "lasting" or none
    editable: bool = False
    provider: str = ""  # unless it is the store's


def _literal(text: Any, quote: str = "'") -> str:
    """Return quoted text for a QGIS expression or data source."""
    return quote + str(text).replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote


def _sql_list(texts: Iterable[str]) -> str:
    return ", ".join("'" + each.replace("'", "''") + "'" for each in texts)


def _inline(shapes: Iterable[Feature]) -> str:
    """Return GeoJSON that is its own data source. QGIS would read a name's bars and dots as parts of a path."""
    features = (
        f'{{"type": "Feature", "geometry": {shapely.to_geojson(each.split_geometry)}, "properties": '
        f'{{"name": {json.dumps(each.name).translate(_PATH_MARKS)}}}}}'
        for each in shapes
    )
    return f'{{"type": "FeatureCollection", "features": [{", ".join(features)}]}}'


def _source(run: Run, folder: Path, table: str, geometry: str, rows: str) -> str:
    database: Any = run.database
    if isinstance(database, GeoPackage):
        try:
            path = "./" + Path(os.path.relpath(database.path.resolve(), folder.resolve())).as_posix()
        except ValueError:  # They are on different drives.
            path = database.path.as_posix()
        if table.startswith("SELECT"):
            return f"{path}|geometrytype={_GEOMETRIES[geometry]}|subset={table}"
        only = f"|geometrytype={_GEOMETRIES[geometry]}" if table == "features" else ""
        return f"{path}|layername={table}{only}|subset={rows}"
    names = [f"({table})"] if table.startswith("SELECT") else [database.schema(), table]
    relation = ".".join(_literal(name, '"') for name in names)
    return (
        " ".join(f"{key}={_literal(value)}" for key, value in database.address().items())
        + f" key='id' checkPrimaryKeyUnicity='0' srid=4326 type={_GEOMETRIES[geometry]}"
        + f"{'Z' if geometry == 'Point' and table != 'features' else ''} "
        + f"table={relation} (geom) sql={rows}"
    )


def _table(run: Run, name: str) -> str:
    # QGIS ignores a connection's options, and with them any search path.
    database: Any = run.database
    return name if isinstance(database, GeoPackage) else f"{quoted(database.schema())}.{name}"


def _utc(run: Run, column: str) -> str:
    # QGIS drops the offset from what PostgreSQL sends, which is in the database's own time zone.
    return column if isinstance(run.database, GeoPackage) else f"{column} AT TIME ZONE 'UTC'"


def _json_field(run: Run, column: str, name: str) -> str:
    if isinstance(run.database, GeoPackage):
        return f"""json_extract({column}, '$."{name}"')"""  # QGIS takes a source with ".tar" for an archive.
    return f"{column} ->> '{name}'"


def _columns(run: Run, table: str) -> str:
    return ", ".join(
        f"{_utc(run, name)} AS time" if name == "time" else name for name in ("id", *TABLES[table])
    )


def _events(run: Run) -> str:
    if isinstance(run.database, GeoPackage):
        return "events"
    return f"SELECT {_columns(run, 'events')} FROM {_table(run, 'events')}"


def _naming(run: Run) -> str:
    """Return the columns of a description's name, or else its id, and of its symbol's code."""
    name, sidc = (f"CAST({_json_field(run, 'attributes', key)} AS text)" for key in ("name", "sidc"))
    return f"coalesce(nullif({name}, ''), entity_id) AS name, coalesce({sidc}, '') AS sidc"


def _current(run: Run) -> str:
    return f"SELECT {_columns(run, 'entities')}, {_naming(run)} FROM {_table(run, 'entities')} WHERE run_id = {run.id}"


def _latest_names(run: Run) -> str:
    """Return the query for each life's latest name, and whether it is still in the game."""
    return (
        f"SELECT life, domain, {_naming(run)}, 1 AS remains FROM {_table(run, 'entities')} WHERE run_id = {run.id} "
        f"UNION SELECT life, domain, {_naming(run)}, 0 FROM {_table(run, 'past_descriptions')} "
        f"WHERE run_id = {run.id} AND removed"
    )


def _states_beside(run: Run, order: str) -> str:
    """Return the FROM for each state ``b``, with a neighbour ``a`` from the same life."""
    states = _table(run, "entity_states")
    same = "WHERE s.run_id = b.run_id AND s.entity_id = b.entity_id AND s.life = b.life"
    neighbour = run.database.join_one_state("a", f"{same} AND {order}", states)
    return f"FROM {states} b {neighbour}"


def _segments(run: Run) -> str:
    """Return the query for a line from each state back to the one before, so that tracks can grow."""
    return (
        f"SELECT {_NAMING}, {_utc(run, 'b.time')} AS time, "
        f"{run.database.line_between('a.geom', 'b.geom')} AS geom "
        f"{_states_beside(run, 's.sim_time < b.sim_time ORDER BY s.sim_time DESC')} "
        f"WHERE b.run_id = {run.id} AND a.geom IS NOT NULL"
    )


def _stays(run: Run) -> str:
    """Return the query for each state with the time of the next, so that a unit at rest stays on the map."""
    return (
        f"SELECT {_NAMING}, n.name, n.domain, n.sidc, {_utc(run, 'b.time')} AS time, {_utc(run, 'a.time')} AS until, "
        f"{', '.join(f'b.{name}' for name in MEASURES)}, b.geom "
        f"{_states_beside(run, 's.sim_time > b.sim_time ORDER BY s.sim_time')} "
        f"LEFT JOIN ({_latest_names(run)}) n ON n.life = b.life "
        f"WHERE b.run_id = {run.id} AND (a.id IS NOT NULL OR n.remains = 1)"
    )


def _allies(run: Run, side: str) -> str:
    """Return the query for a side's allies after each of ``changes``, by its id, and as 0 for those at the start."""
    if isinstance(run.database, GeoPackage):
        listed = "json_each(c.data, '$.sides') s, json_each(s.value, '$.allies') a"
    else:
        listed = "json_each(c.data -> 'sides') s, json_array_elements_text(s.value -> 'allies') a"
    name, first = _sql_list([side]), Game(sides=run.first_sides()).allies_of(side)
    return (
        f"SELECT c.id, CASE s.key WHEN {name} THEN a.value ELSE s.key END FROM changes c, {listed} "
        f"WHERE {name} IN (s.key, a.value)"
    ) + "".join(f" UNION SELECT 0, {_sql_list([each])}" for each in first)


def _picture(run: Run, side: str) -> str:
    """Return the query for the contacts that a side had, each with how long it stood.

    It does in SQL what `Tracks` does, so that a project holds for all that is recorded after it is written.
    ``acts`` has the umpire's acts and undos. Those on one track at one time are a stack, so an act's undo is
    the next at its ``depth``. From an undo on, the latest ``news`` stands that has not been undone by then.
    A report's domain gives it a lifetime, ``own_s``, which those with none inherit until the track is lost.
    """
    domain, target, holder, made_us, sides = (
        _json_field(run, "data", name) for name in ("domain", "target", "holder", "made_us", "sides")
    )
    events, name = _table(run, "events"), _sql_list([side])
    ours = f"{events} e WHERE run_id = {run.id}"
    subject = f"CASE kind WHEN '{DROPPED}' THEN entity_id ELSE {target} END AS subject"
    by_domain = " ".join(f"WHEN '{key}' THEN {each}" for key, each in LIFETIME_S.items() if key)
    query = f"""SELECT * FROM (WITH
        changes AS (
            SELECT id, sim_time, data FROM {ours}
            AND kind = '{RELATIONS}' AND source = 'director' AND {sides} IS NOT NULL),
        acts AS (
            SELECT *, is_undo + sum(1 - 2 * is_undo)
                OVER (PARTITION BY subject, holder, made_us ORDER BY sim_time, id) AS depth
            FROM (
                SELECT id, sim_time, time, {subject}, coalesce({holder}, side) AS holder,
                    coalesce(CAST({made_us} AS bigint), round(sim_time * 1000000)) AS made_us,
                    CAST(kind = '{TAKEN_BACK}' AS integer) AS is_undo
                FROM {ours} AND source = 'director' AND kind IN ({_sql_list([CONTACT, DROPPED, TAKEN_BACK])})) a),
        undone AS (
            SELECT id, lead(id) OVER (PARTITION BY subject, holder, made_us, depth ORDER BY sim_time, id) AS undo_id
            FROM acts),
        heard AS (
            SELECT n.*, undo_id, count(own_s) OVER w AS series, sim_time - lag(sim_time) OVER w AS silence_s
            FROM (
                SELECT id, sim_time, time, {subject},
                    CASE kind WHEN '{CONTACT}' THEN CASE {domain} {by_domain} END ELSE 0 END AS own_s
                FROM {ours} AND (
                    kind = '{DROPPED}' AND source = 'director' AND {holder} = {name}
                    OR kind IN ({_sql_list([CONTACT, SEEN_DESTROYED])}) AND (side = {name} OR (coalesce((
                        SELECT c.id FROM changes c WHERE (c.sim_time, c.id) < (e.sim_time, e.id)
                        ORDER BY c.sim_time DESC, c.id DESC LIMIT 1), 0), side) IN ({_allies(run, side)})))
            ) n LEFT JOIN undone USING (id) WHERE subject IS NOT NULL
            WINDOW w AS (PARTITION BY subject, undo_id ORDER BY sim_time, id)),
        news AS (
            SELECT *, sim_time + coalesce(own_s, CASE
                WHEN max(CASE WHEN own_s IS NULL THEN silence_s END) OVER w <= max(nullif(own_s, 0)) OVER w
                THEN max(own_s) OVER w END, {LIFETIME_S[None]}) AS expires
            FROM heard WINDOW w AS (PARTITION BY subject, undo_id, series ORDER BY sim_time, id)),
        standing AS (
            SELECT id, sim_time, time, subject, id AS report_id, expires FROM news
            UNION ALL SELECT u.id, u.sim_time, u.time, u.subject, r.id, r.expires
            FROM (SELECT *, (
                SELECT n.id FROM news n WHERE n.subject = a.subject AND (n.sim_time, n.id) < (a.sim_time, a.id)
                AND coalesce(n.undo_id > a.id, true) ORDER BY n.sim_time DESC, n.id DESC LIMIT 1) AS report_id
            FROM acts a WHERE id IN (SELECT undo_id FROM news)) u LEFT JOIN news r ON r.id = u.report_id),
        spans AS (
            SELECT *, lead(sim_time) OVER (PARTITION BY subject ORDER BY sim_time, id) AS replaced FROM standing)
        SELECT s.id, run_id, s.sim_time, {_utc(run, "s.time")} AS time, side, entity_id, text,
            CAST(CASE WHEN replaced < expires THEN replaced ELSE expires END - s.sim_time AS double precision)
            AS lasts_s, geom
        FROM spans s JOIN {events} e ON e.id = s.report_id) p WHERE lasts_s > 0"""
    return re.sub(r"\n +", " ", query)


def _sides(run: Run) -> list[str]:
    """Return the run's sides, with any that has reported though the scenario does not list it."""
    reporting = {side for kind, side in run.event_kinds() if kind == CONTACT and side}
    return [*run.sides, *sorted(reporting - run.sides.keys())]


def _layers(run: Run, folder: Path) -> list[Layer]:
    ours = f"run_id = {run.id}"
    drawn = f"({ours} OR run_id IS NULL) AND coalesce(layer, '') NOT IN ('coast', 'weather')"
    stored, last = (each.get("zones", []) for each in (run.layers(), run.last_layers()))
    umpires = [each for each in last if each not in stored]
    if replaced := sorted({each.name for each in stored if each not in last}):
        drawn += (
            f" AND NOT (coalesce(layer, 'zones') = 'zones' AND coalesce(name, '') IN ({_sql_list(replaced)}))"
        )

    def layer(title: str, style: str, table: str, geometry: str, rows: str, **options: Any) -> Layer:
        return Layer(title, style, geometry, _source(run, folder, table, geometry, rows), **options)

    return [
        *(
            layer(f"Picture of {side}", "picture", _picture(run, side), "Point", ours, timing="lasting")
            for side in _sides(run)
        ),
        layer("Current positions", "current", _current(run), "Point", ours),
        layer("Positions in time", "timed", _stays(run), "Point", ours, timing="period"),
        layer("Events", "events", _events(run), "Point", ours, timing="growing"),
        layer("Tracks", "tracks", _segments(run), "Line", ours, timing="growing"),
        *(
            [Layer("Umpire's zones", "umpired", "Polygon", _inline(umpires), provider="ogr")]
            if umpires
            else []
        ),
        layer("Zones", "zones", "features", "Polygon", drawn, editable=True),
        layer("Coast", "coast", "features", "Polygon", f"{ours} AND layer = 'coast'"),
    ]


def _area(run: Run) -> Area:
    """Return the game's area, or else that which its entities have been in."""
    if run.area:
        return run.area
    places = [track.frame[:, :2] for track in run.tracks(max_points=2)]
    return widen_area(area_around(*np.concatenate(places).T), 0.2) if places else (-180, -70, 180, 70)


def _view_m(area: Area, projection: Mercator) -> list[float]:
    def northing_m(lat: float) -> float:
        sine = math.sin(math.radians(max(-_MERCATOR_LIMIT_DEG, min(_MERCATOR_LIMIT_DEG, lat))))
        e = projection.eccentricity
        return _EARTH_RADIUS_M * (math.atanh(sine) - e * math.atanh(e * sine))

    west, south, east, north = unwrap_area(area)
    west_m, east_m = (_EARTH_RADIUS_M * math.radians(lon - projection.middle_lon) for lon in (west, east))
    return [west_m, northing_m(south), east_m, northing_m(north)]


def _frame_s(run: Run) -> float:
    """Return the time between recorded states."""
    return parse_duration(run.scenario.get("data", {}).get("record_every", _DEFAULT_FRAME_S))


def project(run: Run, folder: Path) -> str:
    """Return a project file for saving in ``folder``."""
    frame_s = _frame_s(run)
    end_s = run.end_time() + frame_s
    area = _area(run)
    projection = _PACIFIC if area[0] > area[2] else _WEB
    source = Path(__file__).with_name("project.qgs.jinja").read_text(encoding="utf-8")
    return jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        run=run,
        layers=_layers(run, folder),
        provider="ogr" if isinstance(run.database, GeoPackage) else "postgres",
        sides=[
            (side, ",".join(map(str, bytes.fromhex(COLOURS[colour]))))
            for side, colour in colour_names(run).items()
        ],
        markers=markers(run),
        literal=_literal,
        is_munition=f"kind IN ({', '.join(map(_literal, sorted(MUNITION_KINDS)))})",
        projection=projection,
        view_m=_view_m(area, projection),
        start=date_text(run, 0),
        end=date_text(run, end_s),
        frame_s=frame_s,
    )
