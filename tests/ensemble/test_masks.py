"""How obstacles are stated, drawn and stored, and how sources keep out of them."""

import numpy as np
import pytest
from support import distance, parameters, read, verlet_config
from support.solutions import npy_file

MAZE = {"type": "maze", "rooms": 2}
INCLUSIONS = {"type": "inclusions", "count": 4, "size": {"uniform": [0.1, 0.2]}}
WAVELET = {"type": "ricker", "frequency": 3}


def config(obstacles, medium=None, **changes):
    keys = {
        "grid": {"shape": [40, 40]},
        "boundary": "wall",
        "medium": (medium or {}) | {"obstacles": obstacles},
    }
    return verlet_config(**keys | changes)


def cells_of(positions):
    return tuple((40 * np.array(positions)).astype(int).T)


def disc(gen):
    x, y = (np.indices((40, 40)) + 0.5) / 40
    mask = np.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / 0.3**2)
    npy_file(gen, "mask", mask)
    return {"type": "file", "path": "mask.npy"}, mask >= 0.5


@pytest.mark.parametrize("kind", ["maze", "inclusions", "file"])
def test_the_mask_is_stored_and_sources_keep_out_of_it(gen, kind):
    obstacles, mask = disc(gen) if kind == "file" else ({"maze": MAZE, "inclusions": INCLUSIONS}[kind], None)
    folder = gen.samples(config(obstacles, samples=12))
    solid = read(folder, "t0_fields/solid")
    assert set(np.unique(solid)) == {0, 1} and (mask is None or (solid == mask).all())
    assert np.array_equal(read(folder, "input")[:, 1], solid)
    assert not (read(folder, "input")[:, 0] * solid).any()
    for own, drawn in zip(solid, parameters(folder), strict=True):
        assert not own[cells_of([drawn["sources"][0]["position"]])].any()


@pytest.mark.parametrize("kind", ["inclusions", "file"])
def test_no_shot_lies_in_a_solid(gen, kind):
    anywhere = [{"uniform": [0.1, 0.9]}] * 2
    obstacles, places = (
        (disc(gen)[0], [anywhere] * 2) if kind == "file" else (INCLUSIONS, [[0.51, 0.51], anywhere])
    )
    survey = {"shots": {"positions": places, "wavelet": WAVELET}, "receivers": {"positions": [[0.01, 0.01]]}}
    keys = config(obstacles, samples=12, time={"end": 1.5}, **survey)
    del keys["families"]
    folder = gen.samples(keys)
    for solid, shots, drawn in zip(
        read(folder, "t0_fields/solid"), read(folder, "shot_positions"), parameters(folder), strict=True
    ):
        assert not solid[cells_of(shots)].any()
        assert np.allclose(shots, drawn["shots"]["positions"])


def test_the_emitters_of_other_samples_in_a_batch_do_not_move_the_obstacles(gen):
    families = [{"type": "point", "width": 0.1}, {"type": "emitter", "wavelet": WAVELET}]
    keys = config(INCLUSIONS, samples=16, families=families)
    alone, together = (gen.samples(keys, "--threads", "1", "--batch", batch) for batch in ("1", "8"))
    assert np.array_equal(read(alone, "t0_fields/solid"), read(together, "t0_fields/solid"))


def test_a_source_that_is_always_in_a_solid_is_refused(gen):
    keys = config(
        disc(gen)[0], families=[{"type": "point", "position": [0.5, 0.5], "amplitude": {"uniform": [1, 2]}}]
    )
    assert "inside an obstacle" in gen.run("--config", gen.write(keys), "--output", "out", status=2).stderr


def test_obstacles_do_not_share_the_geometry_of_a_material(gen):
    speed = INCLUSIONS | {"range": [2, 3], "background": 1}
    folder = gen.samples(config(INCLUSIONS, {"speed": speed}))
    assert ((read(folder, "t0_fields/speed_of_sound") > 1) != read(folder, "t0_fields/solid")).mean() > 0.1


@pytest.mark.parametrize("boundary", ["wall", "free"])
def test_only_a_drawn_start_that_touches_a_solid_is_smoothed(gen, boundary):
    """Beside a flat side, diffusion widens the source and its mirror image alike."""
    x, y = np.indices((40, 40)) + 0.5
    npy_file(gen, "mask", 1.0 * (x > 30))
    obstacles, sign = (
        {"type": "file", "path": "mask.npy", "boundary": boundary},
        1 if boundary == "wall" else -1,
    )

    def pulse(centre, square):
        return 16 / square * np.exp(-((x - centre) ** 2 + (y - 20) ** 2) / square) * (x < 30)

    def start(family):
        return read(gen.samples(config(obstacles, samples=1, families=[family])), "input")[0, 0]

    def point(centre):
        return {
            "type": "point",
            "width": 0.1,
            "position": [centre / 40, 0.5],
            "amplitude": {"uniform": [1, 1.000001]},
        }

    assert distance(start(point(17)), pulse(17, 16) + pulse(-17, 16)) < 2e-6
    assert distance(start(point(22)), pulse(22, 25) + sign * pulse(38, 25)) < 0.015
    npy_file(gen, "start", pulse(22, 16))
    assert (
        distance(
            start({"type": "file", "path": "start.npy", "amplitude": {"uniform": [1, 1.000001]}}),
            pulse(22, 16),
        )
        < 2e-6
    )


def test_solids_can_store_a_density_that_the_labels_do_not_depend_on(gen):
    medium = {"bulk_modulus": 4, "density": {"type": "layers", "range": [1, 2]}}
    plain, filled = (gen.samples(config(MAZE | keys, medium)) for keys in ({}, {"density": 1e6}))
    solid = read(filled, "t0_fields/solid") == 1
    for name, value in (("density", 1e6), ("speed_of_sound", np.float32(0.002))):
        assert np.array_equal(
            read(filled, f"t0_fields/{name}"), np.where(solid, value, read(plain, f"t0_fields/{name}"))
        )
    assert np.array_equal(read(filled, "target"), read(plain, "target"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"medium": {"obstacles": {"type": "layers"}}}, "maze"),
        ({"medium": {"obstacles": MAZE | {"range": [1, 2]}}}, "either solid or not"),
        ({"medium": {"obstacles": {"type": "file", "path": "ones.npy"}}}, "every cell would be solid"),
        ({"medium": {"obstacles": MAZE, "speed": {"type": "power_law", "of": "obstacles"}}}, "cannot follow"),
        ({"families": [{"type": "point", "medium": {"obstacles": MAZE | {"boundary": "free"}}}]}, "the same"),
        ({"solver": {"scheme": "exact"}}, "not uniform"),
    ],
)
def test_what_is_refused(gen, changes, words):
    npy_file(gen, "ones", np.ones((40, 40)))
    assert words in gen.run("plan", "--config", gen.write(config(MAZE) | changes), status=2).stderr


def box_survey(gen, boundary, shots):
    """The solid fills x and y from 0.4 to 0.6."""
    mask = np.zeros((40, 40))
    mask[16:24, 16:24] = 1
    keys = config(
        npy_file(gen, "box", mask) | {"boundary": boundary},
        samples=1,
        time={"end": 1.5},
        shots=shots | {"wavelet": WAVELET},
        receivers={"positions": [[0.5, 0.1]]},
    )
    del keys["families"]
    return keys


def test_a_shot_may_lie_on_either_face_of_a_rigid_solid(gen):
    shots = {"positions": [[0.4, 0.5], [0.6, 0.5]], "element": {"width": 0.1, "normal": [1, 0]}}
    low, high = read(gen.samples(box_survey(gen, "wall", shots)), "traces")[0]
    assert np.abs(high).max() > 1e-3 and distance(low, high) < 1e-4


@pytest.mark.parametrize(
    ("boundary", "shots"),
    [
        ("free", {"positions": [[0.6, 0.5]]}),
        ("wall", {"positions": [[0.38, 0.5]], "element": {"width": 0.1, "normal": [0, 1]}}),
    ],
)
def test_a_shot_that_a_solid_would_silence_is_refused(gen, boundary, shots):
    path = gen.write(box_survey(gen, boundary, shots))
    assert "inside an obstacle" in gen.run("plan", "--config", path, status=2).stderr


def test_obstacles_never_cover_every_receiver(gen):
    keys = box_survey(gen, "wall", {"positions": [[0.11, 0.11]]})
    keys |= {"samples": 16, "medium": {"obstacles": INCLUSIONS}, "receivers": {"positions": [[0.51, 0.51]]}}
    assert not read(gen.samples(keys), "t0_fields/solid")[:, 20, 20].any()


def test_a_shot_that_is_walled_in_does_not_end_the_run(gen):
    masks = np.zeros((12, 40, 40))
    for entry in range(12):
        masks[entry, 20, : 4 + entry] = 1
    masks[1, :, 10] = 1
    keys = box_survey(gen, "wall", {"positions": [[0.3, 0.5]]})
    keys |= {"samples": 12, "medium": {"obstacles": npy_file(gen, "masks", masks)}}
    assert np.flatnonzero(~read(gen.samples(keys), "traces").any((1, 2, 3))).tolist() == [1]
