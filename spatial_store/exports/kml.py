"""KML, with tracks and events that follow Google Earth's time slider."""

import html
import re
from collections.abc import Iterator
from typing import Any

from ...common.times import to_s
from ...model.frames import name_on_map
from ..history import Track
from ..reading import Run
from .common import COLOURS, colour_names, date_text

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _text(value: Any) -> str:
    return html.escape(_NOT_IN_XML.sub("", str(value)))


def _description(value: str) -> str:
    # A viewer reads a description as HTML, after it has read the XML.
    return f"<description>{_text(html.escape(value))}</description>"


def _track(run: Run, track: Track, style: str) -> Iterator[str]:
    described = track.description
    yield f"<Placemark><name>{_text(name_on_map(described))}</name>"
    yield _description(f"{described.side} {described.kind} {described.id}")
    mode = "absolute" if described.domain == "air" else "clampToGround"
    yield f"<styleUrl>#{style}</styleUrl>\n<gx:Track><altitudeMode>{mode}</altitudeMode>\n"
    for seconds in track.times_s.tolist():
        yield f"<when>{date_text(run, seconds)}</when>\n"
    for lon, lat, alt_m in track.frame[:, :3].tolist():
        yield f"<gx:coord>{lon:.7f} {lat:.7f} {alt_m:.1f}</gx:coord>\n"
    yield "</gx:Track></Placemark>\n"


def _geometry(shape: Any) -> str:
    if hasattr(shape, "geoms"):
        return f"<MultiGeometry>{''.join(map(_geometry, shape.geoms))}</MultiGeometry>"
    if shape.geom_type == "Polygon":
        holes = "".join(f"<innerBoundaryIs>{_geometry(hole)}</innerBoundaryIs>" for hole in shape.interiors)
        return f"<Polygon><outerBoundaryIs>{_geometry(shape.exterior)}</outerBoundaryIs>{holes}</Polygon>"
    points = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in shape.coords)
    return f"<{shape.geom_type}><coordinates>{points}</coordinates></{shape.geom_type}>"


def whole_run(run: Run) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">\n'
    yield f"<Document><name>{_text(run.name)}, run {run.id}</name>\n"
    for name, rgb in COLOURS.items():
        bgr = bytes.fromhex(rgb)[::-1].hex()
        yield (
            f'<Style id="{name}"><IconStyle><color>ff{bgr}</color></IconStyle>'
            f"<LineStyle><color>ff{bgr}</color><width>2</width></LineStyle>"
            f"<PolyStyle><color>30{bgr}</color></PolyStyle></Style>\n"
        )
    styles = colour_names(run)
    yield "<Folder><name>Tracks</name>\n"
    for track in run.tracks():
        yield from _track(run, track, styles.get(track.description.side, "Yellow"))
    yield "</Folder>\n<Folder><name>Events</name>\n"
    for event in run.events():
        if event.lon is not None:
            yield (
                f"<Placemark><name>{_text(event.kind)}</name>{_description(event.text)}"
                f"<TimeStamp><when>{date_text(run, to_s(event.time_us))}</when></TimeStamp>"
                f"<styleUrl>#{styles.get(event.side or '', 'Yellow')}</styleUrl>"
                f"<Point><coordinates>{event.lon:.7f},{event.lat:.7f}</coordinates></Point></Placemark>\n"
            )
    yield "</Folder>\n"
    for layer, shapes in run.last_layers().items():
        if layer not in ("coast", "weather"):  # A spell would lie over the whole map, at every time.
            yield f"<Folder><name>{_text(layer)}</name>\n"
            for shape in shapes:
                yield f"<Placemark><name>{_text(shape.name)}</name><styleUrl>#Yellow</styleUrl>"
                yield f"{_geometry(shape.split_geometry)}</Placemark>\n"
            yield "</Folder>\n"
    yield "</Document></kml>\n"
