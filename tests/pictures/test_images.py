"""gen frames: every pixel against the data."""

import os
import subprocess
import time

import h5py
import numpy as np
import pytest
from support import BUILD, DEVICE, Gen, read, small_config
from support.exports import assert_shows, pixels, recorded_scale

CUBE = {"shape": [12, 10, 8]}
WIDE = [{"type": "point", "width": 0.3}]


def film(gen, config, *arguments, status=0):
    """The paths of the frames, and gen's remarks."""
    path = gen.write(config)
    folder = path.with_suffix("") / "nested"
    done = gen.run(
        "frames", "--config", path, "--output", folder, "--device", DEVICE, *arguments, status=status
    )
    assert status == 0 or not folder.exists()
    return sorted(folder.glob("*")), done.stderr


def frames(gen, config, *arguments):
    return np.array([pixels(path) for path in film(gen, config, *arguments)[0]])


def trajectory(gen, config, count, field="pressure", split="train"):
    stored = gen.dataset(config | {"time": config["time"] | {"frames": count}})
    return read(stored, f"t0_fields/{field}", split).astype(float)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({}, "pressure"),
        ({"boundary": "open", "medium": {"speed": {"type": "layers", "range": [1, 2]}}}, "pressure"),
        ({"solver": {"scheme": "exact"}}, "pressure"),
        ({"solver": {"scheme": "chebyshev"}, "boundary": "wall"}, "pressure"),
        ({"solver": {"scheme": "chebyshev", "refine": 2}, "boundary": {"x": "free"}}, "pressure"),
        ({"solver": {"refine": 2}, "equation": "heat", "boundary": "wall"}, "temperature"),
        ({"solver": {"order": 4, "precision": "float64"}, "output": {"dtype": "float64"}}, "pressure"),
        ({"equation": {"type": "heat", "diffusivity": 1}}, "temperature"),
        ({"equation": {"type": "advection", "velocity": [1, 0.5]}}, "concentration"),
    ],
)
def test_frames_show_the_samples_trajectory_each_on_its_own_range(gen, changes, field):
    config = small_config(time={"steps": 20, "frames": 5}, **changes)  # the plan depends on the frames
    images = frames(gen, config, "--sample", 2, "--every", 5, "--grey16")
    for image, values in zip(images, trajectory(gen, config, 5, field)[2], strict=True):
        assert_shows(image, values, values.min(), values.max(), 65535)


def test_every_5_of_350_steps_gives_71_frames_in_viridis(gen):
    paths, _ = film(gen, small_config(time={"steps": 350}), "--sample", 0, "--every", 5)
    assert [path.name for path in paths] == [f"frame{i:04}.png" for i in range(71)]
    image, values = pixels(paths[-1]), trajectory(gen, small_config(time={"steps": 350}), 2)[0, 1]
    assert image.shape == (40, 32, 3)
    by_value = image.reshape(-1, 3)[values.argsort(axis=None)]
    assert [list(by_value[0]), list(by_value[-1])] == [[68, 1, 84], [253, 231, 37]]
    assert (np.diff(by_value[:, 1]) >= 0).all()  # viridis gains green throughout
    assert recorded_scale(paths[-1]) == (values.min(), values.max())


def test_frames_have_the_whole_grid_whatever_is_stored_and_any_threads(gen):
    stored = {"shape": [10, 8], "dtype": "float16", "mantissa_bits": 3, "fields": ["pressure", "velocity"]}
    plain = frames(gen, small_config(), "--every", 3, "--threads", 1)
    assert len(plain) == 7
    assert np.array_equal(frames(gen, small_config(output=stored), "--every", 3, "--threads", 5), plain)


def test_a_gpu_gives_the_same_frames(gen):
    (gen.folder / "gpu").mkdir()
    emulated = Gen(gen.folder / "gpu", BUILD / "emulated/gen")
    if not emulated.program.exists():
        pytest.skip("the emulated gen is not built; `make test` builds it")
    paths, said = film(emulated, small_config(), "--every=4", "--scale=range", "--device=cuda", "--threads=3")
    assert "cuda:0" in said
    on_gpu = [pixels(path) for path in paths]
    assert np.array_equal(on_gpu, frames(gen, small_config(), "--every=4", "--scale=range"))


@pytest.mark.parametrize("scale", ["symmetric", "range", "0.25", "-0.1:0.4"])
def test_one_scale_for_all_frames(gen, scale):
    config = small_config(samples={"train": 1, "test": 2})
    values = trajectory(gen, config, 5, split="test")[1]
    low, high = {
        "symmetric": (-np.abs(values).max(), np.abs(values).max()),
        "range": (values.min(), values.max()),
        "0.25": (-0.25, 0.25),
        "-0.1:0.4": (-0.1, 0.4),
    }[scale]
    options = ["--split=test", "--sample=1", "--every=5", "--colormap=grey", f"--scale={scale}"]
    assert_shows(frames(gen, config, *options)[..., 0], values, low, high)


def test_the_diverging_map_is_blue_white_and_red(gen):
    image = frames(gen, small_config(), "--every", 20, "--colormap", "diverging", "--scale", "symmetric")[1]
    values = trajectory(gen, small_config(), 2)[0, 1]
    redness = image[..., 0] - image[..., 2]
    assert redness[values > 0.05].min() > 0 > redness[values < -0.05].max()
    assert image[np.abs(values) < 0.003].min() > 240


def test_a_constant_field_takes_the_middle_colour(gen):
    config = small_config(families=[{"type": "point", "width": 0.1, "amplitude": 0}])
    for scale in ["frame", "symmetric"]:
        assert (frames(gen, config, "--every", 10, "--scale", scale) == [33, 145, 140]).all()


@pytest.mark.parametrize(
    ("options", "cut"),
    [([], np.s_[:, :, 4]), (["--slice=x=11"], np.s_[11]), (["--slice=y"], np.s_[:, 5])],
)
def test_3d_shows_a_slice(gen, options, cut):
    config = small_config(grid=CUBE, families=WIDE)
    values = trajectory(gen, config, 2)[0, 1][cut]
    assert_shows(
        frames(gen, config, "--every=20", "--grey16", *options)[1], values, values.min(), values.max(), 65535
    )


STOPS = np.array([[0, 51, 255], [255, 102, 0], [204, 255, 153]])
CSV_FILES = {
    "bytes": b"0,51,255\n255,102,0\n204,255,153\n",
    "fractions": b"r,g,b\n0,0.2,1\n1.0, .4, 0\n8e-1,1,0.6",
    "excel": b"\xef\xbb\xbfMy map, 2025;;\r\n;;\r\n0;0,2;1\r\n;;\r\n1;0,4;0\r\n0,8;1;0,6\r\n\r\n",
    "latin1": b"Rot;Gr\xfcn;Blau\n0;51;255\n255;102;0\n204;255;153\n",
    "quoted": b'"0","0,2","1"\r"1","0,4","0"\r"0,8","1","0,6"\r',
    "utf16": "R\tG\tB\r\n0\t0,2\t1\r\n1\t0,4\t0\r\n0,8\t1\t0,6\r\n".encode("utf-16"),
    "numpy": b"# r g b\n  0.0e+00  2.0e-01 1.0e+00\n1 0.4 0\n# the top\n0.8 1 0.6\n",
    "columns": b",Blue,Green,Red,Alpha\n0,255,51,0,1\n1,0,102,255,1\n2,153,255,204,1\n",
    "paraview": b"sep=,\nscalar,RGB_r,RGB_g,RGB_b\n0,0,51,255\n0.5,255,102,0\n1,204,255,153\n",
    "padded": b",0,51,255,\n,255,102,0,\n,204,255,153,\n",
}


@pytest.mark.parametrize("name", CSV_FILES)
def test_a_csv_colour_map_as_people_save_it(gen, name):
    (gen.folder / "map.csv").write_bytes(CSV_FILES[name])
    level = frames(gen, small_config(), "--every=20", "--colormap=grey")[..., 0]
    want = np.stack([np.interp(level / 255, [0, 0.5, 1], column) for column in STOPS.T], axis=-1)
    assert np.abs(frames(gen, small_config(), "--every=20", "--colormap=map.csv") - want).max() <= 0.5 + 1e-9


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no colours"),
        (b"r,g,b\n1,2,3\n", "only one colour"),
        (b"0,0,0\r\n1,1\r\n", "map.csv:2: expected red, green and blue, but found 2"),
        (b"0,1,2,3\n1,4,5,6\n", "a header that names"),
        (b"r,g,b\n0,1,0,2,0,3\n0,4,0,5,0,6\n", "map.csv:2: more values than the header"),
        (b"0,0.x,0\n1,1,1\n0,0,0\n", 'map.csv:1: "0.x"'),
        (b"0,0,0\n\n1,nan,1\n", 'map.csv:3: "nan"'),
        (b"#NV;0;0\n1;1;1\n0;0;0\n", 'map.csv:1: "#NV"'),
        (b"0,0,0\n#REF!,#REF!,#REF!\n1,1,1\n", 'map.csv:2: "#REF!"'),
        (b"0,0,0\n1,,1\n", 'map.csv:2: ""'),
        (b"0,0,0\n0,256,0\n", 'map.csv:2: "256"'),
        (b"0,0,0\n0,-1,0\n", 'map.csv:2: "-1"'),
        (b"0.1,0.2,0.3\n0.4,5,0.6\n", "map.csv:2: 5 is above 1"),
        (b"PK\x03\x04\x00\x00", "not text"),
    ],
)
def test_a_wrong_colour_map_is_explained(gen, content, words):
    (gen.folder / "map.csv").write_bytes(content)
    assert words in film(gen, small_config(), "--colormap=map.csv", status=2)[1]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--sample=4", "--sample"),
        ("--every=0", "--every"),
        ("--every=21", "--every"),
        ("--split=test", "no test samples"),
        ("--colormap=jet", "viridis, diverging, grey"),
        ("--colormap=absent.csv", "No such file"),
        ("--scale=1:0", "LOW:HIGH"),
        ("--scale=nan", "LOW:HIGH"),
        ("--slice=z=8", "0 to 7"),
        ("--slice=w", "x, y or z"),
    ],
)
def test_a_wrong_option_is_explained(gen, option, words):
    assert words in film(gen, small_config(grid=CUBE, families=WIDE), option, status=2)[1]


def test_frames_of_a_longer_run_are_named_and_only_removed_on_request(gen):
    command = ["frames", "--config", gen.write(small_config()), "--output", "film"]
    gen.run(*command, "--every=5")
    (gen.folder / "film/notes.txt").write_text("mine")
    assert "frame0003.png" in gen.run(*command, "--every=10", "--quiet").stderr
    assert len(os.listdir(gen.folder / "film")) == 6
    gen.run(*command, "--every=10", "--overwrite")
    assert sorted(os.listdir(gen.folder / "film")) == [*(f"frame000{i}.png" for i in range(3)), "notes.txt"]


def test_values_that_are_not_finite_are_never_drawn(gen):
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file["u"] = np.full((40, 32), 1e300)
    config = small_config(families=[{"type": "file", "path": "in.h5"}])
    assert "frame0000.png are not finite" in film(gen, config, "--threads=1", status=1)[1]


def test_a_full_disk_is_reported(gen):
    (gen.folder / "film").mkdir()
    (gen.folder / "film/frame0002.png").symlink_to("/dev/full")
    done = gen.run("frames", "--config", gen.write(small_config()), "--output", "film", status=1)
    assert "frame0002.png: No space left" in done.stderr


def test_memory_does_not_grow_with_the_frames(gen):
    def peak_bytes(every):
        config = gen.write(small_config(grid={"shape": [256, 256]}, time={"steps": 300}))
        command = [gen.program, "frames", "--config", config, "--output", gen.folder, "--every", str(every)]
        # The sanitizer would hold on to freed memory.
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"}
        with subprocess.Popen([*command, "--threads=2", "--quiet"], env=environment) as process:
            peak = 0
            while process.poll() is None:
                with open(f"/proc/{process.pid}/status") as status:
                    peak = next((int(line.split()[1]) for line in status if "VmHWM" in line), peak)
                time.sleep(0.002)
        assert process.returncode == 0
        return 1024 * peak

    assert 0 < peak_bytes(1) < peak_bytes(10) + 20e6  # the frames come to 79 MB
