"""gen frames: every pixel against the data."""

import os
import shutil
import subprocess
import time

import h5py
import numpy as np
import pytest
from PIL import Image
from support import BUILD, DEVICE, Gen, read, small_config, verlet_config
from support.exports import assert_shows, pixels, recorded_scale
from support.storage import contents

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
    options = ["--every=4", "--scale=range", "--device=cuda", "--threads=3", "--verbose"]
    paths, said = film(emulated, small_config(), *options)
    assert "cuda:0" in said
    on_gpu = [pixels(path) for path in paths]
    assert np.array_equal(on_gpu, frames(gen, small_config(), "--every=4", "--scale=range"))


def test_a_gpu_that_fails_in_mid_film_ends_all_the_threads(gen):
    emulated = Gen(gen.folder, BUILD / "emulated/gen")
    if not emulated.program.exists():
        pytest.skip("the emulated gen is not built; `make test` builds it")
    command = ["frames", "--config", gen.write(small_config()), "--device=cuda", "--threads=4", "--every=1"]
    emulated.run(*command, "--output=whole", env={"EMULATED_LOG": "log"})
    late = str(len((gen.folder / "log").read_text().splitlines()) - 10)
    done = emulated.run(*command, "--output=cut", env={"EMULATED_FAILING_LAUNCH": late}, status=1)
    assert "failed to run its kernels" in done.stderr
    assert 0 < len(os.listdir(gen.folder / "cut")) < len(os.listdir(gen.folder / "whole"))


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


def test_a_film_replaces_all_of_an_earlier_one_and_nothing_else(gen):
    command, folder = (
        ["frames", "--config", gen.write(small_config()), "--output", "film"],
        gen.folder / "film",
    )
    gen.run(*command, "--every=5")
    (folder / "frame0009.png").write_text("mine")
    shutil.copy(folder / "frame0001.png", folder / "best.png")
    assert gen.run(*command, "--every=10", "--quiet").stderr == ""
    assert sorted(os.listdir(folder)) == ["best.png", *(f"frame000{i}.png" for i in (0, 1, 2, 9))]


@pytest.mark.parametrize("more", [[], ["--overwrite"]])
def test_a_frame_that_was_changed_stays_with_all_the_others(gen, more):
    command, folder = (
        ["frames", "--config", gen.write(small_config()), "--output", "film"],
        gen.folder / "film",
    )
    gen.run(*command, "--every=5")
    Image.new("L", (5, 5)).save(folder / "frame0001.png")
    before = contents(folder)
    assert "frame0001.png is there already" in gen.run(*command, "--every=10", *more, status=2).stderr
    assert contents(folder) == before


@pytest.mark.parametrize("path", ["film", "film/frame0001.png"])
def test_no_picture_replaces_an_input_even_if_gen_drew_that(gen, path):
    gen.run("frames", "--config", gen.write(small_config()), "--output=film", "--every=5", "--grey")
    before = contents(gen.folder / "film")
    config = gen.write(verlet_config(samples=1, families=[{"type": "file", "path": path}]))
    assert "input files" in gen.run("frames", "--config", config, "--output=film", status=2).stderr
    assert "--png" in gen.run("preview", "--config", config, "--png=film/frame0001.png", status=2).stderr
    assert contents(gen.folder / "film") == before


def test_values_that_are_not_finite_are_never_drawn(gen):
    with h5py.File(gen.folder / "in.h5", "w") as file:
        file["u"] = np.full((40, 32), 1e300)
    config = small_config(families=[{"type": "file", "path": "in.h5", "entries": "restart"}])
    assert "frame0000.png are not finite" in film(gen, config, "--threads=1", status=1)[1]


def test_a_full_disk_is_reported(gen):
    (gen.folder / "film").mkdir()
    (gen.folder / "film/frame0002.png").symlink_to("/dev/full")
    done = gen.run("frames", "--config", gen.write(small_config()), "--output", "film", status=1)
    assert "frame0002.png: No space left" in done.stderr


@pytest.mark.heavy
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
