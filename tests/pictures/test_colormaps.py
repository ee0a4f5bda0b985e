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
        (gen.folder / "map.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    with h5py.File(gen.folder / "ramp.h5", "w") as file:
        file["u"] = LEVELS.reshape(16, 16)
    ramp = {"type": "file", "path": "ramp.h5", "entries": "restart"}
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


SAVED = {
    "bytes": "0,51,255\n255,102,0\n204,255,153\n",
    "fractions": "r,g,b\n0,0.2,1\n1.0, .4, 0\n8e-1,1,0.6",
    "spreadsheet": "\ufeffMy map, 2025;;\r\n;;\r\n0;0,2;1\r\n;;\r\n1;0,4;0\r\n0,8;1;0,6\r\n\r\n",
    "German": "Blau;Grün;Rot\n255;51;0\n0;102;255\n153;255;204\n",
    "quoted": '"0","0,2","1"\r"1","0,4","0"\r"0,8","1","0,6"\r',
    "tabs": "R\tG\tB\r\n0\t0,2\t1\r\n1\t0,4\t0\r\n0,8\t1\t0,6\r\n",
    "NumPy": "# b g r\n  1.0e+00  2.0e-01 0.0e+00\n0 0.4 1\n# the top\n#0 0\n0.6 1 0.8\n",
    "title and count": "Big Green Rainbow\n256\n0 51 255\n255 102 0\n204 255 153\n",
    "index": ",Blue,Green,Red,Alpha\n0,255,51,0,1\n1,0,102,255,1\n2,153,255,204,1\n",
    "ParaView": "sep=,\nscalar,RGB_r,RGB_g,RGB_b\n0,0,51,255\n0.5,255,102,0\n1,204,255,153\n",
    "padded": ",0,51,255,\n,255,102,0,\n,204,255,153,\n",
    "labels": 'name,r,g,b\n"# 1",0,51,255\n#ff6600,255,102,0\n"high, ""wild""; calm",204,255,153\n',
    "opacity": "0,0.2,1,0.1\n1,0.4,0,0.5\n0.8,1,0.6,1\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_no_row_is_lost_or_gained(gen, form):
    assert "warning" not in run(gen, SAVED[form]).stderr
    assert_blends(drawn(gen), EVEN)


@pytest.mark.parametrize(
    "text",
    [
        "x,r,g,b\n0,0,51,255\n0.2,255,102,0\n1,204,255,153\n",
        "r;g;b;Value (m/s)\n0;0,2;1;1500\n1;0,4;0;2000\n0,8;1;0,6;4000\n",
        "stop;r;g;b\n0;0;51;255\n20,0 %;255;102;0\n1;204;255;153\n",
    ],
)
def test_uneven_positions_are_honoured(gen, text):
    assert_blends(colours(gen, text), UNEVEN)


def test_two_rows_at_one_position_make_a_sharp_edge(gen):
    got = colours(gen, "position,r,g,b\n0,0,0,9\n0.25,0,0,9\n0.25,200,0,0\n1,200,0,0\n")
    assert np.array_equal(got, [[0, 0, 9]] * 64 + [[200, 0, 0]] * 192)


def test_a_header_lets_the_first_colour_be_0_1_2(gen):
    assert_blends(colours(gen, "r,g,b\n0,1,2\n9,9,9\n255,255,255\n"), EVEN, [[0, 1, 2], [9] * 3, [255] * 3])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no colours"),
        ("r,g,b\n1,2,3\n", "only one colour"),
        ("r,g,b\n0,0,0\n1,1,1\n".encode("utf-16"), "map.csv is not UTF-8"),
        ("0,1,2\n0,0,64\n255,255,255\n", "map.csv:1: this line may be a colour, or the header that pandas"),
        ("h,s,v\n0,0,0\n1,1,1\n", "map.csv:1: this line is neither"),
        ("O,O,64\n9,9,9\n255,255,255\n", "map.csv:1: this line is neither"),
        ("0,0.x,0\n1,1,1\n0,0,0\n", "map.csv:1: this line is neither"),
        ("0,,\n9,9,9\n255,255,255\n", "map.csv:1: this line is neither"),
        ("nan nan nan\n9 9 9\n255 255 255\n", "map.csv:1: this line is neither"),
        ("#NV;0;0\n1;1;1\n0;0;0\n", "map.csv:1: this line is neither"),
        ("name,r,g,b\nlow,,,\nmid,9,9,9\nhigh,255,255,255\n", "map.csv:2: this line is neither"),
        ("Blue Green Red map\n0 51 255\n255 102 0\n", "map.csv:1: this line is neither"),
        ("# b g r (0-255)\n0 51 255\n255 102 0\n", "map.csv:1: this line is neither"),
        ("0,0,0\r\n1,1\r\n", "map.csv:2: expected red, green and blue, but found 2"),
        ("0,0,0,1\n1,1,1\n", "map.csv:2: expected red, green and blue, but found 3"),
        ("r,g,b\n0,1,0,2,0,3\n0,4,0,5,0,6\n", "map.csv:2: more values than the header"),
        ("0,0,0\n\n1,nan,1\n", 'map.csv:3: "nan"'),
        ("0,0,0\n#REF!,#REF!,#REF!\n1,1,1\n", 'map.csv:2: "#REF!"'),
        ("0,0,0\n1,,1\n", 'map.csv:2: ""'),
        ("0,0,0\n0,256,0\n", 'map.csv:2: "256"'),
        ("0,0,0\n0,-1,0\n", 'map.csv:2: "-1"'),
        ("0.1,0.2,0.3\n0.4,5,0.6\n", "map.csv:2: a value is above 1"),
        ("0,0,0,1\n0.1,0.5,0.5,1\n1,1,1,1\n", "map.csv:1: cannot tell which of the four"),
        ("depth,r,g,b\n0,0,0,0\n10,9,9,9\n500,1,1,1\n", 'map.csv:1: cannot tell what the column "depth"'),
        ("value;r;g;b\n1 000;0;0;0\n2 000;9;9;9\n", 'map.csv:2: "1 000"'),
        ("x,r,g,b\n0,0,0,0\n0.7,9,9,9\n0.3,1,1,1\n", 'map.csv:4: "0.3" is not the next position'),
        ("x,r,g,b\n1,0,0,0\n1,9,9,9\n", "map.csv:2: all the positions are equal"),
    ],
)
def test_a_wrong_or_doubtful_line_is_named(gen, text, words):
    assert words in run(gen, text, status=2).stderr
    assert not (gen.folder / "film").exists()
