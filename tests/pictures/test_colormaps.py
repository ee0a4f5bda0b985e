"""Colour map files: every row counts, once, and at its position."""

import h5py
import numpy as np
import pytest
from PIL import Image
from support import small_config

LEVELS = np.linspace(0, 1, 256)
STOPS = np.array([[0, 51, 255], [255, 102, 0], [204, 255, 153]])
EVEN, UNEVEN = [0, 0.5, 1], [0, 0.2, 1]


def run(gen, text=None, status=0):
    """Draws a ramp through all 256 levels with map.csv."""
    if text is not None:
        (gen.folder / "map.csv").write_text(text)
    with h5py.File(gen.folder / "ramp.h5", "w") as file:
        file["u"] = LEVELS.reshape(16, 16)
    ramp = {"type": "file", "path": "ramp.h5"}
    config = gen.write(small_config(grid={"shape": [16, 16]}, time={"steps": 1}, families=[ramp]))
    return gen.run("frames", "--config", config, "--output=film", "--colormap=map.csv", status=status)


def drawn(gen):
    with Image.open(gen.folder / "film/frame0000.png") as image:
        return np.asarray(image).reshape(256, 3).astype(int)


def colours(gen, text=None):
    run(gen, text)
    return drawn(gen)


def assert_blends(got, positions, stops=STOPS):
    want = np.stack([np.interp(LEVELS, positions, column) for column in np.transpose(stops)], axis=-1)
    assert np.abs(got - want).max() <= 0.5 + 1e-9


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n0,0.2,1\n1,0.4,0\n0.8,1,0.6\n",
        ",0,1,2\n0,0,51,255\n1,255,102,0\n2,204,255,153\n",
        "0,1,2,3\n0,0.2,1,1\n1,0.4,0,1\n0.8,1,0.6,1\n",
        'name,r,g,b\n"low; calm",0,51,255\nmid|dle,255,102,0\n"high, ""wild""",204,255,153\n',
        "name,r,g,b\nlow; calm,0,51,255\nmid\tdle,255,102,0\nhigh,204,255,153\n",
        'name,r,g,b\n"# 1",0,51,255\n#ff6600,255,102,0\n#3,204,255,153\n',
        "0 0.2 1 1\n1 0.4 0 1\n0.8 1 0.6 1\n",
        "0,51,255,255\n255,102,0,255\n204,255,153,255\n",
        "0,0.2,1,0.1\n1,0.4,0,0.5\n0.8,1,0.6,1\n",
        "r,g,b,alpha\n0,51,255,0\n255,102,0,0.1\n204,255,153,1\n",
        "id,r,g,b\n1,0,51,255\n2,255,102,0\n3,204,255,153\n",
        "From blue by green to red\n256\n0 51 255\n255 102 0\n204 255 153\n",
        "name x b g r a\nlow 0 255 51 0 1\nmid 1 0 102 255 1\nhigh 2 153 255 204 1\n",
        "| R | G | B |\n|---|---|---|\n| 0 | 51 | 255 |\n| 255 | 102 | 0 |\n| 204 | 255 | 153 |\n",
        "R;G;B\n(0-1);(0-1);(0-1)\n0;0,2;1\n#a comment\n1;0,4;0\n0,8;1;0,6\n",
    ],
)
def test_no_row_is_lost_or_gained(gen, text):
    assert_blends(colours(gen, text), EVEN)


@pytest.mark.parametrize(
    "text",
    [
        "x,r,g,b\n0,0,51,255\n0.2,255,102,0\n1,204,255,153\n",
        "r;g;b;Value (m/s)\n0;0,2;1;1500\n1;0,4;0;2000\n0,8;1;0,6;4000\n",
        ",scalar,RGB_r,RGB_g,RGB_b\n0,5,204,255,153\n1,-3,255,102,0\n2,-5,0,51,255\n",
        "0 0 51 255\n0.2 255 102 0\n1 204 255 153\n",
        "percent,r,g,b\n0%,0,51,255\n20%,255,102,0\n100%,204,255,153\n",
        "stop;r;g;b\n0;0;51;255\n20,0 %;255;102;0\n1;204;255;153\n",
        "0% 0 51 255\n20% 255 102 0\n100% 204 255 153\n",
    ],
)
def test_uneven_positions_are_honoured(gen, text):
    assert_blends(colours(gen, text), UNEVEN)


@pytest.mark.parametrize(
    ("text", "line", "count"),
    [
        ("name,r,g,b\n# 1,0,0,64\n{labelled}# 5,9,9,9\n", 2, 2),
        ("O,O,64\n{bare}", 1, 1),
        ("{bare}#O,O,64\n", 4, 1),
        ("name r g b\n# 0 0 64\na 0 51 255\nb 255 102 0\nc 204 255 153\n", 2, 1),
        ("# version 2 map\nMy map,of,2025\n256\n{bare}", None, 0),
    ],
)
def test_a_skipped_line_that_looks_like_a_colour_gets_a_warning(gen, text, line, count):
    bare, labelled = "0,51,255\n255,102,0\n204,255,153\n", "a,0,51,255\nb,255,102,0\nc,204,255,153\n"
    said = run(gen, text.format(bare=bare, labelled=labelled)).stderr
    assert (
        (f"map.csv:{line}: this line" in said and f"({count} such" in said) if line else "map.csv" not in said
    )
    assert_blends(drawn(gen), EVEN)


def test_two_rows_at_one_position_make_a_sharp_edge(gen):
    got = colours(gen, "position,r,g,b\n0,0,0,9\n0.25,0,0,9\n0.25,200,0,0\n1,200,0,0\n")
    assert np.array_equal(got, [[0, 0, 9]] * 64 + [[200, 0, 0]] * 192)


@pytest.mark.parametrize(
    "stops",
    [
        np.stack([LEVELS, 1 - LEVELS, np.ones(256)], axis=-1),
        np.stack([np.linspace(0, 1, 5)] * 3, axis=-1),
        np.array(
            [[0.001462, 0.000466, 0.013866], [0.716387, 0.214982, 0.47529], [0.987053, 0.991438, 0.7495]]
        ),
    ],
    ids=["long", "grey", "computed"],
)
def test_opaque_colours_whose_red_rises_are_no_positions(gen, stops):
    np.savetxt(gen.folder / "map.csv", np.c_[stops, np.ones(len(stops))])
    assert "warning" not in run(gen).stderr
    assert_blends(drawn(gen), np.linspace(0, 1, len(stops)), 255 * stops)


def test_a_header_lets_the_first_colour_be_0_1_2(gen):
    assert_blends(colours(gen, "r,g,b\n0,1,2\n9,9,9\n255,255,255\n"), EVEN, [[0, 1, 2], [9] * 3, [255] * 3])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,1,2\n0,0,64\n255,255,255\n", "map.csv:1: this line may be a colour, or the header that pandas"),
        ("Blue Green Red map\n0,51,255\n255,102,0\n", "map.csv:1: this line may be a title"),
        ("value;r;g;b\n1 000;0;0;0\n2 000;9;9;9\n9 000;1;1;1\n", 'map.csv:2: "1 000"'),
        ('name,r,g,b\n"low\ncalm",0,0,0\nhigh,9,9,9\n', "map.csv:2: a quote is left open"),
        ("name,r,g,b\nlow,0,0,0\nhigh,9,9,9\nTotal,9,9,9\n", "map.csv:4: a total"),
        ("name,r,g,b\nlow,-,-,-\nmid,9,9,9\nhigh,255,255,255\n", 'map.csv:2: "-"'),
        ("0,,\n9,9,9\n255,255,255\n", "map.csv:1:"),
        ("nan,nan,nan\n9,9,9\n255,255,255\n", 'map.csv:1: "nan"'),
        ("(0, 0, 64)\n9,9,9\n255,255,255\n", 'map.csv:1: "(0"'),
        ("0%,0%,25%\n0,0,1\n1,1,1\n", 'map.csv:1: "0%"'),
        ("#000040\n9,9,9\n255,255,255\n", "map.csv:1:"),
        ("0,0,0\n###,###,###\n255,255,255\n", 'map.csv:2: "###"'),
        ("name,r,g,b\nlow,,,\nmid,9,9,9\nhigh,255,255,255\n", 'map.csv:2: ""'),
        ("name,r,g,b\nlow,n/a,n/a,n/a\nmid,9,9,9\nhigh,255,255,255\n", 'map.csv:2: "n/a"'),
        ("0,0,0,1\n1,1,1\n", "map.csv:2: expected red, green and blue and one more"),
        ("0,0,0,0\n0.2,1,0,0.5\n1,1,1,1\n", "r,g,b,a or position,r,g,b"),
        ("0,0,0,1\n0.1,0.5,0.5,1\n1,1,1,1\n", "r,g,b,a or position,r,g,b"),
        ("0,0,0,255\n10,128,128,255\n100,255,255,255\n", "r,g,b,a or position,r,g,b"),
        ("1,1,1,1\n0.5,1,0,1\n0.5,0,1,1\n0,0,0,1\n", "r,g,b,a or position,r,g,b"),
        ("share,r,g,b\n0%,0,0,0\n25%,9,9,9\n100%,1,1,1\n", '("share") may hold uneven positions'),
        ("depth,r,g,b\n0 m,0,0,0\n10 m,9,9,9\n500 m,1,1,1\n", '("depth") may hold uneven positions'),
        ("depth,r,g,b\n0,0,0,0\n10,9,9,9\n500,1,1,1\n", 'column 1 ("depth") may hold uneven positions'),
        ("x,r,g,b\n0,0,0,0\n0.7,9,9,9\n0.3,1,1,1\n1,0,0,0\n", 'map.csv:4: "0.3" is not the next position'),
        ("x,r,g,b\n0,0,0,0\n,9,9,9\n1,0,0,0\n", 'map.csv:3: "" is not the next position'),
        ("x,r,g,b\n1,0,0,0\n1,9,9,9\n", "is not the next position"),
    ],
)
def test_a_doubtful_row_or_column_is_named(gen, text, words):
    assert words in run(gen, text, status=2).stderr


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["gray", "cool", "magma"])
@pytest.mark.parametrize("writer", ["savetxt", "bytes", "pandas", "pandas with its index"])
def test_a_map_from_matplotlib_keeps_its_colours(gen, name, writer):
    reason = "`make test-all` installs it"
    table = pytest.importorskip("matplotlib", reason=reason).colormaps[name](np.arange(256))
    if writer == "bytes":
        table = np.round(255 * table) / 255
        np.savetxt(gen.folder / "map.csv", np.round(255 * table), "%d", ",")
    elif writer == "savetxt":
        np.savetxt(gen.folder / "map.csv", table)
    else:
        frame = pytest.importorskip("pandas", reason=reason).DataFrame(table)
        frame.to_csv(gen.folder / "map.csv", index=writer != "pandas")
    assert_blends(colours(gen), LEVELS, 255 * table[:, :3])
