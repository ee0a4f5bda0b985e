"""What is drawn: distributions, families, fronts, random fields and media."""

from statistics import NormalDist

import numpy as np
import pytest
from support import distance, parameters, read, small_config, verlet_config

TINY = {"grid": {"shape": [8, 8]}, "time": {"steps": 1}}


def sources(folder, split="train"):
    return [source for drawn in parameters(folder, split) for source in drawn["sources"]]


def draws(gen, key, distribution):
    config = small_config(samples=200, families=[{"type": "point", "count": 20, key: distribution}], **TINY)
    return np.array([source[key] for source in sources(gen.samples(config))])


def is_uniform(values):
    """Kolmogorov-Smirnov at the 0.1% level."""
    return np.abs(np.sort(values) - np.linspace(0, 1, len(values))).max() < 1.95 / np.sqrt(len(values))


def test_ranges_are_uniform(gen):
    assert is_uniform((draws(gen, "amplitude", {"uniform": [-3, 5]}) + 3) / 8)
    assert is_uniform(np.log10(draws(gen, "amplitude", {"loguniform": [1e-3, 1e3]})) / 6 + 0.5)


def test_normal_values_are_normal_and_stay_in_range(gen):
    values = (draws(gen, "amplitude", {"normal": [3, 2]}) - 3) / 2
    assert is_uniform([NormalDist().cdf(value) for value in values])
    widths = draws(gen, "width", {"normal": [1e-6, 0.1]})
    assert widths.min() > 0
    assert widths.mean() == pytest.approx(0.1 * np.sqrt(2 / np.pi), rel=0.04)


@pytest.mark.parametrize(
    ("distribution", "values"), [({"integers": [-1, 2]}, [-1, 0, 1, 2]), ({"choice": [0.5, 7]}, [0.5, 7])]
)
def test_discrete_values_are_equally_likely(gen, distribution, values):
    found, counts = np.unique(draws(gen, "amplitude", distribution), return_counts=True)
    assert found.tolist() == values
    assert counts == pytest.approx(4000 / len(values), rel=0.1)


def test_families_follow_their_weights_and_splits(gen):
    families = [
        {"type": "point", "weight": 3, "splits": ["train"]},
        {"type": "ring", "splits": ["test"]},
        {"type": "front", "name": 'odd "name" \\ é'},
    ]
    folder = gen.dataset(verlet_config(samples={"train": 2000, "test": 1000}, families=families, **TINY))
    assert np.bincount(read(folder, "family")) == pytest.approx([1500, 0, 500], abs=60)
    assert np.bincount(read(folder, "family", "test")) == pytest.approx([0, 500, 500], abs=50)
    names = ["point", "ring", families[2]["name"]]
    assert [drawn["family"] for drawn in parameters(folder)] == [names[f] for f in read(folder, "family")]


def test_keys_sources_samples_and_splits_draw_independently(gen):
    family = {"type": "point", "count": 2, "amplitude": {"uniform": [0, 1]}}
    folder = gen.dataset(verlet_config(samples={"train": 1500, "valid": 1500}, families=[family], **TINY))
    columns = [
        [[*s["position"], s["amplitude"]] for s in sources(folder, split)] for split in ("train", "valid")
    ]
    table = np.hstack([np.reshape(column, (1500, 6)) for column in columns])
    assert all(is_uniform(column) for column in table.T)
    assert np.abs(np.corrcoef(np.hstack([table[1:], table[:-1]]).T) - np.eye(24)).max() < 0.11


def test_changing_one_key_leaves_the_other_draws(gen):
    family = {"type": "point", "width": {"uniform": [0.08, 0.1]}}
    before = sources(gen.dataset(verlet_config(families=[family])))
    after = sources(gen.dataset(verlet_config(families=[family | {"amplitude": {"normal": [0, 1]}}])))
    assert [(s["position"], s["width"]) for s in before] == [(s["position"], s["width"]) for s in after]


@pytest.mark.parametrize(("max_winding", "directions"), [(1, 8), (2, 16), (3, 32)])
def test_fronts_snap_to_periodic_directions(gen, max_winding, directions):
    family = {"type": "front", "count": 4, "max_winding": max_winding}
    folder = gen.samples(small_config(samples=500, grid={"shape": [12, 8]}, families=[family]))
    normals = np.unique([source["normal"] for source in sources(folder)], axis=0)
    assert len(normals) == directions
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1, abs=1e-15)
    windings = normals * [12, 8] / np.abs(normals * [12, 8]).max(axis=1, keepdims=True) * 6
    assert windings == pytest.approx(np.rint(windings))


def test_a_front_between_walls_keeps_its_angle(gen):
    folder = gen.dataset(
        verlet_config(boundary="wall", families=[{"type": "front", "angle": 30, "max_winding": 1}])
    )
    assert sources(folder)[0]["normal"] == pytest.approx([3**0.5 / 2, 0.5], abs=1e-15)


def test_a_random_field_has_its_spectrum(gen):
    family = {"type": "random_field", "slope": 3, "cutoff": 6, "amplitude": 2}
    config = verlet_config(samples=1500, grid={"shape": [32, 16]}, time={"steps": 1}, families=[family])
    fields = read(gen.samples(config), "input")[:, 0].astype(float)
    assert np.sqrt(np.mean(fields**2)) == pytest.approx(2, rel=0.03)
    power = np.mean(np.abs(np.fft.fft2(fields)) ** 2, axis=0)
    k = np.hypot(*np.meshgrid(np.fft.fftfreq(32, 1 / 32), np.fft.fftfreq(16, 1 / 32), indexing="ij"))
    inside = (k > 0) & (k <= 6)
    assert power[~inside].max() < 1e-9 * power.max()
    flattened = power[inside] * k[inside] ** 3
    assert flattened == pytest.approx(flattened.mean(), rel=0.12)


@pytest.mark.parametrize("kind", ["layers", "inclusions", "random_field"])
@pytest.mark.parametrize(
    ("shape", "boundary"),
    [
        ([30, 20], "periodic"),
        ([20, 30], "wall"),
        pytest.param([12, 10, 14], "periodic", marks=pytest.mark.heavy),
    ],
)
def test_fields_and_media_are_the_same_at_every_resolution(gen, kind, shape, boundary):
    config = verlet_config(
        boundary=boundary, time={"steps": 1}, families=[{"type": "random_field", "cutoff": 6}]
    )
    config["medium"] = {
        "speed": {"type": kind, "range": [2, 3]} | ({"cutoff": 6} if kind == "random_field" else {})
    }
    coarse, fine = (
        read(gen.samples(config | {"grid": {"shape": [n * k for n in shape]}}), "input") for k in (1, 3)
    )
    shared = (..., *[slice(boundary == "wall", None, 3)] * len(shape))
    assert distance(fine[shared], coarse) < 1e-6
    assert fine[:, 1].min() >= 2 and fine[:, 1].max() <= 3
    assert all(np.ptp(speed) > 0 for speed in fine[:, 1])


@pytest.mark.parametrize("shape", [[60, 48], pytest.param([24, 20, 28], marks=pytest.mark.heavy)])
@pytest.mark.parametrize("kind", ["layers", "inclusions"])
def test_a_medium_is_what_its_parameters_say(gen, kind, shape):
    medium = {key: {"type": kind, "range": [1, 4]} for key in ("speed", "density")}
    folder = gen.samples(verlet_config(grid={"shape": shape}, time={"steps": 1}, medium=medium))
    lengths = np.array(shape) / shape[0]
    points = np.moveaxis(np.indices(shape), 0, -1) / shape[0]
    for stored, drawn in zip(read(folder, "t0_fields/density"), parameters(folder), strict=True):
        speed, density = drawn["medium"]["speed"], drawn["medium"]["density"]
        painted = np.full(shape, density["background"])
        for item in density["shapes"]:
            offset = points - item["position"]
            if kind == "layers":
                ripple = np.sin(2 * np.pi * (offset @ (item["cycles"] / lengths) + item["phase"]))
                inside = offset @ item["normal"] >= item["curvature"] * ripple
            else:
                directions = np.array([item[f"{n}_axis"] for n in ("first", "second", "third")[: len(shape)]])
                offset -= np.rint(offset / lengths) * lengths
                inside = np.sum((offset @ directions.T / item["semi_axes"]) ** 2, axis=-1) <= 1
            painted[inside] = item["value"]
        assert np.array_equal(stored, painted.astype(np.float32))
        assert [item["position"] for item in speed["shapes"]] == [
            item["position"] for item in density["shapes"]
        ]
        assert speed["background"] != density["background"]
