import io

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from PIL import Image
from pytest import approx

from support.battles import write_raster
from warclock.federate import Feature, UserError
from warclock.simulators.terrain import TerrainSettings, inland, load_terrain, shaded_overlay
from warclock.simulators.terrain.text_grids import tidy_copy

IN_FEET = "EPSG:2232"  # Colorado Central
FIJI = (179, -18, -179, -16)


def load(settings, **context):
    return load_terrain(TerrainSettings.model_validate(settings), **context)


def plateau(tmp_path, crs, unit=None):
    path = write_raster(tmp_path / "a.tif", np.full((9, 9), 5000), 100, crs, (500_000, 1_700_000))
    with rasterio.open(path, "r+") as file:
        file.units = (unit or file.units[0],)
    return path


@pytest.mark.parametrize(
    ("crs", "unit", "settings", "height_m"),
    [
        (f"{IN_FEET}+6360", None, {}, 1524),
        (f"{IN_FEET}+5703", None, {}, 5000),
        ("EPSG:32613+6360", None, {}, 1524),
        (IN_FEET, None, {"crs": f"{IN_FEET}+6360"}, 1524),
        (IN_FEET, None, {"height_unit": "ft"}, 1524),
        (IN_FEET, "ft", {"height_unit": "M"}, 5000),
        (IN_FEET, "US survey foot", {}, 1524),
        (IN_FEET, "metre", {}, 5000),
        ("EPSG:32613", "cm", {}, 50),
    ],
)
def test_heights_take_their_unit_from_wherever_it_is_given(tmp_path, crs, unit, settings, height_m):
    assert load({"file": plateau(tmp_path, crs, unit), **settings}).heights_m == approx(height_m, abs=0.01)


def test_a_grid_in_feet_whose_heights_have_no_unit_is_asked_about(tmp_path):
    grid = tmp_path / "b.asc"
    grid.write_text(
        "ncols 2\nnrows 2\nxllcorner 500000\nyllcorner 1700000\ncellsize 100\n" + "5000 5000\n" * 2
    )
    grid.with_suffix(".prj").write_text(pyproj.CRS(IN_FEET).to_wkt("WKT1_ESRI"))
    for path in (plateau(tmp_path, IN_FEET), grid):
        with pytest.raises(UserError, match=r"Set terrain\.height_unit"):
            load({"file": path})
    for prj in (
        pyproj.CRS(f"{IN_FEET}+6360").to_wkt("WKT1_ESRI"),
        "Projection UTM\nZone 13\nDatum NAD83\nZunits FEET\nUnits METERS\nSpheroid GRS80\nParameters\n",
    ):
        grid.with_suffix(".prj").write_text(prj)
        assert load({"file": grid}).heights_m == approx(1524, abs=0.01)


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "tif"), ("RGBA", "png"), ("P", "png"), ("RGB", "jpg")])
def test_a_picture_is_not_terrain(tmp_path, mode, suffix):
    Image.new("RGB", (20, 20), (1, 140, 60)).convert(mode).save(tmp_path / f"map.{suffix}")
    with pytest.raises(UserError, match="is a picture"):
        load({"file": tmp_path / f"map.{suffix}"})


def text_heights(tmp_path, separator, heights):
    """With no separator it is an ESRI grid."""
    if separator:
        places = ((0, 30), (30, 30), (0, 0), (30, 0))
        text = "".join(
            f"{x}{separator}{y}{separator}{z}\n" for (x, y), z in zip(places, heights, strict=True)
        )
    else:
        text = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 30\n{} {}\n{} {}\n".format(*heights)
    (path := tmp_path / "given.txt").write_text(text, "utf-8")
    with rasterio.open(tidy_copy(path, tmp_path)) as grid:
        return sorted(grid.read(1).flat)


@pytest.mark.parametrize(("separator", "quote"), [(",", '"'), (";", ""), ("\t", ""), (" ", ""), ("", "")])
def test_decimal_commas_are_read(tmp_path, separator, quote):
    heights = [f"{quote}{each}{quote}" for each in ("1,125", "20,5", "-3,25", "900")]
    assert text_heights(tmp_path, separator, heights) == [-3.25, 1.125, 20.5, 900]


@pytest.mark.parametrize(
    ("separator", "height", "cause"),
    [
        (",", '"1,020.25"', "line 2: '1,020.25' is not a plain number"),
        (",", '"1,020"', "line 2: '1,020' can be read two ways"),
        (",", "1,020", "line 2 has more columns"),
        (", ", "1,020,", "line 2"),
        (",", "1 020", "line 2: .* is not a plain number"),
        (",", "3-", "line 2: '3-' is not a plain number"),
        (";", "1 020,5", "line 2: '1 020,5' is not a plain number"),
        ("\t", "1\xa0020", "line 2: .* is not a plain number"),
        ("\t", "1,020", "line 2: '1,020' can be read two ways"),
        (" ", "1.020,5", "line 2: '1.020,5' is not a plain number"),
        ("", "1,020.5", "line 6: '1,020.5' is not a plain number"),
        ("", "1,020", "line 6: '1,020' can be read two ways"),
    ],
)
def test_a_height_that_would_be_misread_is_refused(tmp_path, separator, height, cause):
    with pytest.raises(UserError, match=cause):
        text_heights(tmp_path, separator, ("900", height, "6", "7"))


def test_hills_their_coast_and_their_picture_cross_180():
    halves = [shapely.box(179.5, -17.5, 180, -17), shapely.box(-180, -17.5, -179.5, -17)]
    coast = [Feature("coast", "land", half.wkb) for half in halves]
    terrain = load({"size": 10_000, "coast": True}, area=FIJI, coast=coast)
    assert (abs(terrain.centre[0]), terrain.centre[1]) == (180, -17)
    assert terrain.water[-1].all() and not terrain.water[0].any()
    overlay = shaded_overlay(terrain)
    assert overlay.public and overlay.area == approx((179.953, -17.045, -179.953, -16.955), abs=1e-3)
    opacity = np.array(Image.open(io.BytesIO(overlay.png)))[..., 3]
    assert (opacity[-50, 5:-5] == 255).all() and not opacity[50].any()
    lon, lat = inland(FIJI, coast)
    assert (abs(lon), lat) == approx((180, -17.08))


@pytest.mark.parametrize("centre_lon", [179.99, -179.99])
def test_a_grid_whose_edge_is_just_short_of_180_knows_its_area(centre_lon):
    terrain = load({"centre": [centre_lon, 60], "size": 1116})
    west, _, east, _ = terrain.area
    assert (east - west) % 360 == approx(0.020003, abs=2e-6)


@pytest.mark.parametrize(
    ("crs", "corner", "cell", "columns"),
    [
        ("EPSG:4326", (179.8, -16.8), 0.01, 40),
        ("EPSG:4326", (-180.2, -16.8), 0.01, 40),
        ("EPSG:4326", (-180, -16.8), 0.01, 36_000),
        ("EPSG:3857", (20_017_000, -1_900_000), 1100, 40),
        ("EPSG:32760", (800_000, 8_138_000), 1000, 40),
        ("EPSG:32701", (160_000, 8_138_000), 1000, 40),
    ],
)
def test_a_file_is_read_on_both_sides_of_180(tmp_path, crs, corner, cell, columns):
    def slope_m(lon):
        return 1000 + 1000 * np.clip(lon % 360 - 180, -0.5, 0.5)

    x, y = np.meshgrid(
        corner[0] + (np.arange(columns) + 0.5) * cell, corner[1] - (np.arange(40) + 0.5) * cell
    )
    lon, _ = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    path = write_raster(tmp_path / "a.tif", slope_m(lon), cell, crs, corner)
    terrain = load({"file": path, "centre": [180, -17], "size": 20_000})
    assert not terrain.void.any()
    assert terrain.heights_m == approx(slope_m(terrain.to_lon_lat(*terrain.nodes_m())[0]), abs=5.1)
