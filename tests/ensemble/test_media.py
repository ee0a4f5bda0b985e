"""Generated media, against their definitions in docs/media.md."""

import itertools
import json
from collections import Counter

import numpy as np
import pytest
from support import ENDURANCE, distance, parameters, read, small_config, verlet_config

SPEED, DENSITY, PRESSURE = (f"t0_fields/{name}" for name in ("speed_of_sound", "density", "pressure"))
SHAPES = pytest.mark.parametrize("shape", [(44, 36), (22, 18, 20)], ids=["2D", "3D"])
FIELD = {"type": "random_field", "cutoff": 3}
MAZE = {"type": "maze", "range": [1, 9], "rooms": {"integers": [2, 4]}}
STRATA = {"type": "strata", "range": [1, 3], "ripple": {"uniform": [0.5, 1]}, "faults": {"integers": [1, 3]}}
GARDNER = {"type": "power_law", "of": "speed", "factor": 3, "power": 0.25}
SIDES = [2, {"uniform": [1, 7]}, {"type": "corners"}, {"type": "bumps"}, {"type": "inclusions", "count": 6}]
HALVES = {"type": "halves", "range": [1, 7], "first": {"type": "choice", "media": SIDES}}
NESTED = {
    "type": "inclusions",
    "range": [0.1, 100],
    "scale": "log",
    "background": HALVES
    | {"second": {"type": "halves", "first": STRATA, "second": {"type": "bumps", "lattice": 2}}},
}


def solve(gen, density, shape=(44, 36), samples=6, **changes):
    """One step from a wide pulse, in a domain whose first side is 1."""
    config = verlet_config(
        samples=samples,
        grid={"shape": list(shape)},
        boundary="wall",
        medium={"density": density},
        time={"steps": 1},
        solver={"precision": "float64"},
        output={"dtype": "float64"},
    )
    return gen.samples(config | changes)


def points(shape, periodic=False):
    """[..., axis]"""
    axes = [(np.arange(n) + (0 if periodic else 0.5)) / shape[0] for n in shape]
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


def media(folder):
    return zip(
        read(folder, DENSITY), [drawn["medium"]["density"] for drawn in parameters(folder)], strict=True
    )


def sines(waves, x):
    return sum(w["height"] * np.sin(2 * np.pi * (x @ w["wave"] + w["phase"])) for w in waves)


def inside(ellipse, x):
    axes = [ellipse[f"{name}_axis"] for name in ("first", "second", "third")[: x.shape[-1]]]
    return (((x - ellipse["position"]) @ np.transpose(axes) / ellipse["semi_axes"]) ** 2).sum(-1) <= 1


def expected(drawn, x):
    """A medium from its record in /parameters, between walls."""
    if not isinstance(drawn, dict):
        return np.full(x.shape[:-1], float(drawn))
    if drawn["type"] == "choice":
        return expected(drawn["medium"], x)
    if drawn["type"] == "halves":
        is_first = x[..., "xyz".index(drawn["axis"])] < drawn["cut"]
        return np.where(is_first, expected(drawn["first"], x), expected(drawn["second"], x))
    if drawn["type"] == "corners":
        share = x / (x.reshape(-1, x.shape[-1])[[0, -1]].sum(0))
        corners = itertools.product([False, True], repeat=x.shape[-1])
        return sum(
            v * np.where(c, share, 1 - share).prod(-1) for c, v in zip(corners, drawn["values"], strict=True)
        )
    if drawn["type"] == "strata":
        for fault in reversed(drawn["faults"]):
            x = x - ((x - fault["position"]) @ fault["normal"] > 0)[..., None] * fault["slip"]
        depth, values = x[..., 0] - sines(drawn["folds"], x), drawn["layers"][0]["value"]
        for layer in drawn["layers"][1:]:
            values = np.where(depth >= layer["top"] + sines(layer["ripples"], x), layer["value"], values)
        return values
    values = expected(drawn["background"], x)
    for shape in drawn["shapes"]:
        if shape["type"] == "ellipse":
            values = np.where(inside(shape, x), shape["value"], values)
        else:
            gaussian = np.exp(-((x - shape["position"]) ** 2).sum(-1) / shape["width"] ** 2)
            values = values + (shape["value"] - values) * gaussian
    return values


@pytest.mark.parametrize(
    "shape", [(44, 36), pytest.param((22, 18, 20), marks=pytest.mark.heavy)], ids=["2D", "3D"]
)
@pytest.mark.parametrize("medium", [STRATA, HALVES, NESTED], ids=["strata", "halves", "nested"])
def test_a_medium_is_what_its_record_says(gen, shape, medium):
    for got, drawn in media(solve(gen, medium, shape, 12)):
        assert distance(got, expected(drawn, points(shape))) < 1e-12


@pytest.mark.parametrize("shape", [(22, 18), pytest.param((22, 18, 20), marks=ENDURANCE)], ids=["2D", "3D"])
@pytest.mark.parametrize(("boundary", "first"), [("periodic", 0), ("wall", 1)])
def test_a_medium_is_the_same_function_on_a_finer_grid(gen, shape, boundary, first):
    medium = NESTED | {
        "background": HALVES
        | {"cut": 0.5, "first": {"type": "choice", "media": [MAZE, FIELD, STRATA, *SIDES]}}
    }
    coarse, fine = (
        read(solve(gen, medium, [n * k for n in shape], 8, boundary=boundary), DENSITY) for k in (1, 3)
    )
    assert distance(fine[(slice(None), *[slice(first, None, 3)] * len(shape))], coarse) < 1e-12
    assert coarse.min() >= 0.1 and coarse.max() <= 100


def reachable(paths, start):
    seen, todo = {start}, [start]
    while todo:
        here = todo.pop()
        new = {tile for tile in neighbours(here) if tile in paths} - seen
        seen |= new
        todo += new
    return seen


def neighbours(tile):
    return [(*tile[:a], tile[a] + step, *tile[a + 1 :]) for a in range(len(tile)) for step in (-1, 1)]


@pytest.mark.parametrize(
    "shape", [(70, 105), pytest.param((35, 35, 35), marks=pytest.mark.heavy)], ids=["2D", "3D"]
)
def test_a_maze_is_a_tree_of_all_its_rooms_with_two_openings(gen, shape):
    mazes = set()
    for density, drawn in media(solve(gen, MAZE | {"rooms": {"choice": [2, 3, 3]}}, shape, 12)):
        side = 2 * drawn["rooms"] + 1
        tiles = density[tuple(slice(None, None, n // side) for n in shape)]
        assert np.array_equal(np.kron(tiles, np.ones([n // side for n in shape])), density)
        assert set(tiles.flat) == {1, 9}
        paths = set(map(tuple, np.argwhere(tiles == 1)))
        assert paths >= set(itertools.product(range(1, side, 2), repeat=len(shape)))
        assert reachable(paths, min(paths)) == paths
        assert sum(other in paths for tile in paths for other in neighbours(tile)) == 2 * (len(paths) - 1)
        assert sorted(tile[-1] for tile in paths if {0, side - 1} & set(tile)) == [0, side - 1]
        mazes.add(tiles.tobytes())
    assert len(mazes) > 6


def test_a_maze_on_pixels_has_its_edges_on_theirs(gen):
    coarse, fine = (read(solve(gen, MAZE | {"pixels": 20}, (n, n)), DENSITY) for n in (20, 60))
    assert np.array_equal(coarse, read(solve(gen, MAZE, (20, 20)), DENSITY))
    assert np.array_equal(fine, np.kron(coarse, np.ones((1, 3, 3))))
    assert not np.array_equal(fine, read(solve(gen, MAZE, (60, 60)), DENSITY))


def test_speed_and_density_of_equal_keys_have_the_same_walls(gen):
    choice = {"type": "choice", "range": [1, 9], "media": [MAZE, STRATA]}
    folder = solve(gen, None, medium={"speed": choice, "density": choice})
    speed, density = read(folder, SPEED), read(folder, DENSITY)
    assert np.array_equal(np.diff(speed) != 0, np.diff(density) != 0) and not np.array_equal(speed, density)


def test_a_maze_takes_given_values(gen):
    for density, drawn in media(solve(gen, MAZE | {"wall": 2, "path": {"uniform": [5, 6]}})):
        assert set(density.flat) == {2, drawn["path"]} and density[0, 0] == 2 and 5 < drawn["path"] < 6


@pytest.mark.parametrize(("order", "sign"), [("rising", 1), ("falling", -1)])
@pytest.mark.parametrize("axis", [0, 1])
def test_sorted_strata_keep_every_layer_in_order(gen, order, sign, axis):
    """Even where ripples are at their highest, no interface crosses the next."""
    medium = STRATA | {
        "order": order,
        "axis": "xy"[axis],
        "count": 4,
        "thickness": 1,
        "ripple": 1,
        "folds": 0,
        "faults": 0,
    }
    steps = sign * np.diff(read(solve(gen, medium, (128, 128)), DENSITY), axis=1 + axis)
    assert steps.min() == 0 and (np.count_nonzero(steps, 1 + axis) == 3).all()


@pytest.mark.parametrize("dip", [60, 90, 120])
def test_a_fault_throws_one_side_down_by_its_slip(gen, dip):
    medium = {"type": "strata", "range": [1, 3], "count": 4, "thickness": 1, "folds": 0, "faults": 1}
    folder = solve(gen, medium | {"fault_dip": dip, "fault_slip": 0.1}, (100, 200))
    for density in read(folder, DENSITY):
        sides = sorted(list(np.flatnonzero(np.diff(density[:, y])) + 1) for y in (0, -1))
        throw = round(10 * np.sin(np.radians(dip)))
        assert sides == [[25, 50, 75], [25 + throw, 50 + throw, 75 + throw]]
        # A normal fault pulls a layer apart, and a reverse one doubles it.
        times_met = (np.diff((density == density[0, 0]).astype(int), axis=0) != 0).sum(0)
        assert (times_met.max() > 1) == (dip > 90)


def test_folds_bend_all_layers_alike(gen):
    medium = {"type": "strata", "range": [1, 3], "count": 3, "thickness": 1, "folds": 1, "faults": 0}
    for density in read(solve(gen, medium | {"fold_height": 0.1, "fold_cycles": 3}, (120, 64)), DENSITY):
        upper, lower = np.nonzero(np.diff(density.T))[1].reshape(64, 2).T
        assert (lower - upper == 40).all()
        assert abs(np.fft.rfft(upper)[3]) / 32 == pytest.approx(12, abs=0.2)


def test_a_lattice_has_a_bump_in_every_box(gen):
    medium = {"type": "bumps", "range": [2, 3], "lattice": 2, "jitter": 0.5, "background": 1}
    for _, drawn in media(solve(gen, medium, (32, 32))):
        offsets = np.array([bump["position"] for bump in drawn["shapes"]]) - [
            [0.25, 0.25],
            [0.25, 0.75],
            [0.75, 0.25],
            [0.75, 0.75],
        ]
        assert 0 < abs(offsets).max() <= 0.125


def test_bumps_wrap_round_and_stay_within_the_range(gen):
    medium = {"type": "bumps", "range": [5, 5], "count": 9, "size": 0.3, "background": 1}
    x = points((32, 32), periodic=True)
    for density, drawn in media(solve(gen, medium, (32, 32), boundary="periodic")):
        images = [
            np.add(b["position"], k)
            for b in drawn["shapes"]
            for k in itertools.product(range(-3, 4), repeat=2)
        ]
        left = np.prod([1 - np.exp(-((x - centre) ** 2).sum(-1) / 0.09) for centre in images], 0)
        assert distance(density, 5 - 4 * left) < 1e-12


@SHAPES
def test_a_random_field_on_a_log_scale_is_the_same_field(gen, shape):
    """The two are rendered by different code."""
    linear, log = (
        read(solve(gen, FIELD | {"range": [1, 1000], "scale": s}, shape), DENSITY) for s in ("linear", "log")
    )
    assert distance(np.log10(log) / 3, (linear - 1) / 999) < 1e-12


def test_a_log_scale_is_even_in_the_logarithm_and_reaches_inner_media(gen):
    medium = {
        "type": "choice",
        "range": [1, 1e4],
        "scale": "log",
        "media": [{"type": "strata", "count": 200}],
    }
    values = [
        layer["value"]
        for _, drawn in media(solve(gen, medium, samples=10))
        for layer in drawn["medium"]["layers"]
    ]
    assert np.histogram(np.log10(values), 4, (0, 4))[0] == pytest.approx([500] * 4, abs=70)


def test_the_two_halves_choose_evenly_and_apart(gen):
    medium = {"type": "halves", "first": {"type": "choice", "media": [1, 2, 3]}}
    density = read(solve(gen, medium, (16, 16), 450), DENSITY)
    counts = Counter(zip(density[:, 0, 0], density[:, -1, -1], strict=True))
    assert list(counts.values()) == pytest.approx([50] * 9, abs=25)


def test_a_background_outside_the_range_counts_in_the_time_step(gen):
    folder = solve(gen, None, medium={"speed": {"type": "inclusions", "range": [1, 2], "background": 8}})
    assert read(folder, SPEED).max() == 8
    assert read(folder, "dimensions/time")[-1] == pytest.approx(0.625 / 44 / 8)


def test_inclusions_lie_over_a_file(gen):
    ground = np.random.default_rng(1).uniform(10, 20, (44, 36))
    np.save(gen.folder / "ground.npy", ground)
    medium = {"type": "inclusions", "range": [1, 2], "background": {"type": "file", "path": "ground.npy"}}
    folder = solve(gen, None, medium={"bulk_modulus": 1, "density": medium})
    for density, drawn in media(folder):
        covered = np.any([inside(shape, points((44, 36))) for shape in drawn["shapes"]], 0)
        assert np.array_equal(density == ground, ~covered) and density[covered].max() <= 2


# ---- A family's own medium

POINT = {"type": "point", "width": 0.1}


def test_a_test_split_can_hold_an_unseen_medium(gen):
    families = [
        POINT | {"splits": ["train"]},
        POINT | {"name": "unseen", "splits": ["test"], "Medium": {"speed": MAZE | {"range": [4, 5]}}},
    ]
    config = verlet_config(
        samples={"train": 3, "test": 3},
        medium={"speed": 2, "density": {"uniform": [3, 4]}},
        families=families,
    )
    folder = gen.dataset(config)
    assert set(read(folder, SPEED).flat) == {2} and set(read(folder, SPEED, "test").flat) == {4, 5}
    assert all(3 < drawn["medium"]["density"] < 4 for drawn in parameters(folder, "*"))
    assert read(folder, "dimensions/time")[-1] == pytest.approx(20 * 0.625 / 40 / 5)
    assert "2 to 5, depending on the family" in (folder / "README.md").read_text()
    gen.run("verify", folder, "--resolve", 3)
    gen.run("--config", folder / "config.json", "--output", folder)


@pytest.mark.parametrize(
    ("top", "own", "speed", "density"),
    [
        ({"speed": 1.5, "density": 2}, {"density": 4}, 1.5, 4),
        ({"speed": 1.5, "density": 2}, {"speed": 1}, 1, 2),
        ({"speed": 1.5, "density": 2}, {}, 1.5, 2),
        ({"speed": 1.5, "density": 2}, {"bulk_modulus": 8}, 2, 2),
        ({"bulk_modulus": 8, "density": 2}, {"density": 8}, 1, 8),
        ({"bulk_modulus": 8, "density": 2}, {"speed": 3}, 3, 2),
    ],
)
def test_a_family_inherits_the_materials_that_it_leaves_out(gen, top, own, speed, density):
    families = [POINT | {"splits": ["train"]}, POINT | {"name": "own", "splits": ["test"], "medium": own}]
    folder = gen.dataset(verlet_config(samples={"train": 1, "test": 1}, medium=top, families=families))
    for made in (folder, gen.dataset((folder / "config.json").read_text())):
        medium = parameters(made, "test")[0]["medium"]
        assert (medium["speed"], medium["density"]) == (speed, density)


def test_a_family_solves_as_if_its_medium_were_the_only_one(gen):
    own = [
        {"bulk_modulus": 2, "density": FIELD | {"range": [1, 2]}},
        {"speed": MAZE | {"range": [1, 2]}},
        {"speed": 1.5},
    ]
    common = {"samples": 24, "time": {"dt": 0.004, "steps": 20}}
    mixed = solve(gen, None, medium={}, families=[POINT | {"medium": medium} for medium in own], **common)
    for number, medium in enumerate(own):
        rows = read(mixed, "family") == number
        alone = solve(gen, None, medium=medium, families=[POINT], **common)
        assert rows.any() and distance(read(mixed, PRESSURE)[rows], read(alone, PRESSURE)[rows]) < 1e-12


def test_a_top_level_medium_that_no_family_uses_is_left_out(gen):
    config = verlet_config(medium={"speed": 100}, families=[POINT | {"medium": {"speed": 2}}])
    done = gen.run("plan", "--json", "--config", gen.write(config))
    assert json.loads(done.stdout)["dt"] == pytest.approx(0.625 / 40 / 2)


# ---- Obstacles

BLOCKS = {"type": "inclusions", "range": [9, 9], "count": 8, "size": {"uniform": [0.1, 0.3]}, "background": 1}


@pytest.mark.parametrize(
    "shape", [(45, 45), pytest.param((15, 15, 15), marks=pytest.mark.heavy)], ids=["2D", "3D"]
)
@pytest.mark.parametrize("boundary", ["wall", "periodic"])
@pytest.mark.parametrize(
    "medium", [MAZE, BLOCKS, {"type": "halves", "first": MAZE, "second": BLOCKS}], ids=lambda m: m["type"]
)
def test_sources_keep_out_of_obstacles(gen, shape, boundary, medium):
    """The sources lie on the grid's own points, so the stored density tells where each is."""
    x = points(shape, boundary == "periodic")
    along = {"choice": list(np.unique(x))}
    family = {"type": "point", "width": 0.3, "count": 5, "position": [along] * len(shape)}
    found = {}
    for word in ("ignore", "avoid"):
        folder = solve(gen, medium, shape, boundary=boundary, families=[family | {"obstacles": word}])
        found[word] = [
            density[(x == source["position"]).all(-1)].item()
            for density, drawn in zip(read(folder, DENSITY), parameters(folder), strict=True)
            for source in drawn["sources"]
        ]
    assert set(found["ignore"]) == {1, 9} and set(found["avoid"]) == {1}
    assert np.array_equal(read(folder, PRESSURE)[:, 0] == 0, read(folder, DENSITY) == 9)


def test_avoiding_obstacles_leaves_the_rest_of_a_field_alone(gen):
    """The whole field is that in a uniform medium, where no jump has it smoothed."""
    plain, cleared = (
        solve(gen, medium, families=[FIELD | {"obstacles": word}])
        for medium, word in ((1, "ignore"), (MAZE, "avoid"))
    )
    want = np.where(read(cleared, DENSITY) == 9, 0, read(plain, PRESSURE)[:, 0])
    assert np.array_equal(read(cleared, PRESSURE)[:, 0], want)


def test_a_source_that_is_always_in_a_wall_stops_the_run(gen):
    config = verlet_config(
        medium={"density": MAZE}, families=[POINT | {"position": [0, 0], "obstacles": "avoid"}]
    )
    said = gen.run("--config", gen.write(config), status=2).stderr
    assert "inside an obstacle" in said and 'widen its "position"' in said


# ---- Refusals

FILE = {"type": "file", "path": "none.npy"}


def halved(times):
    return {"type": "halves", "first": halved(times - 1)} if times else 1


@pytest.mark.parametrize("leader", [STRATA, FIELD | {"range": [1, 3]}, {"uniform": [1, 3]}])
def test_a_power_law_follows_the_other_material_at_every_point(gen, leader):
    folder = solve(gen, None, medium={"speed": leader, "density": GARDNER})
    assert np.ptp(read(folder, SPEED)) > 0.3
    assert read(folder, DENSITY) == pytest.approx(3 * read(folder, SPEED) ** 0.25, rel=1e-14)
    law = {"type": "power_law", "of": "density", "power": -2}
    folder = solve(gen, None, medium={"speed": law, "density": leader})
    assert read(folder, SPEED) == pytest.approx(read(folder, DENSITY) ** -2, rel=1e-14)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"medium": {"speed": 1, "bulk_modulus": 4}}, "medium.speed: medium.bulk_modulus is given too"),
        ({"medium": {"speed": halved(7)}}, "at most 6 deep"),
        ({"medium": {"bulk_modulus": 0}}, "out of range"),
        ({"medium": {"speed": GARDNER}}, "cannot follow itself"),
        ({"medium": {"bulk_modulus": 1, "density": GARDNER}}, "itself follows another"),
        ({"medium": {"density": GARDNER | {"of": "sped"}}}, 'did you mean "speed"'),
        ({"medium": {"density": GARDNER | {"range": [1, 2]}}}, "decides its range"),
        ({"medium": {"density": GARDNER | {"factor": 1e20}}}, "change its factor"),
        ({"medium": {"density": {"type": "halves", "first": GARDNER}}}, "cannot lie within"),
        ({"medium": {"speed": {"type": "choice", "media": []}}}, "one or more media"),
        (
            {"medium": {"speed": {"type": "choice", "media": [1, {"type": "bumps"}]}}},
            'media[1]: the key "range" is missing',
        ),
        ({"medium": {"speed": {"type": "halves"}}}, '"first" is missing'),
        ({"medium": {"speed": HALVES | {"axis": "z"}}}, "no z axis"),
        ({"medium": {"speed": STRATA | {"axis": "z"}}}, "no z axis"),
        (
            {"medium": {"speed": HALVES | {"first": BLOCKS | {"background": FILE}}}},
            "a file cannot fill a half",
        ),
        ({"medium": {"speed": FILE | {"scale": "log"}}}, "a file's values are not drawn"),
        ({"medium": {"speed": MAZE | {"scale": "log"}}}, "the ends of its range"),
        ({"medium": {"speed": MAZE | {"pixels": 8}}}, "4 rooms need at least 9 pixels"),
        ({"medium": {"speed": MAZE | {"wall": 10}}}, "outside the range"),
        ({"medium": {"speed": MAZE | {"rooms": 33}}, "grid": {"shape": [8, 8, 8]}}, "too many rooms for 3D"),
        (
            {"medium": {"speed": {"type": "bumps", "range": [1, 2], "count": 2, "lattice": 2}}},
            "lattice is given too",
        ),
        ({"medium": {"speed": {"type": "bumps", "range": [1, 2], "jitter": 1}}}, 'without "lattice"'),
        (
            {"families": [POINT | {"medium": {"sampling": "average"}}]},
            "move this key to the top-level medium",
        ),
        ({"families": [POINT | {"medium": {"sped": 1}}]}, "families[0].medium.sped: unknown key"),
        ({"families": [POINT | {"medium": {}}], "equation": "heat"}, "only for the acoustic equation"),
        ({"families": [POINT | {"obstacles": "avoid"}]}, "neither a maze nor inclusions"),
        (
            {
                "families": [{"type": "front", "travel": "forward", "obstacles": "avoid"}],
                "medium": {"speed": MAZE},
            },
            "cannot avoid obstacles",
        ),
    ],
)
def test_a_medium_that_makes_no_sense_is_refused(gen, changes, words):
    assert words in gen.run("plan", "--config", gen.write(small_config(**changes)), status=2).stderr
