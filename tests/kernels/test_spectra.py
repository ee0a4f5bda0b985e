"""Spectra against Green's functions, a sparse direct solve, and the Fourier transforms of traces."""

import numpy as np
import pytest
import wavegen
from scipy.special import hankel1
from support import ENDURANCE
from support.spectra import as_complex, centres, green, spectral, spectrum, worst_frequency
from support.surveys import ricker, ricker_at, solved

from bench.peers.scipy import Mesh

HEAVY = pytest.mark.heavy
WAVELENGTHS = np.array([24, 11, 6])


@pytest.mark.parametrize(
    ("side", "image"),
    [("free", -1), pytest.param("open", 0, marks=HEAVY), pytest.param("wall", 1, marks=ENDURANCE)],
)
def test_the_field_is_the_hankel_function_with_its_image(side, image):
    shots, receivers = np.array([[3.3, 20.8], [30.5, 9.5]]), np.array([[4.1, 21.2], [37.2, 2.9], [1, 30]])
    config = spectral([40, 36], shots.tolist(), 2 / WAVELENGTHS, medium={"speed": 2, "density": 3})
    config |= {"boundary": {"x": [side, "open"]}, "receivers": {"positions": receivers.tolist()}}
    config["shots"]["amplitude"] = -0.5
    batch = solved(config)
    for key, places in (("y", centres([40, 36])), ("receiver_spectrum", receivers)):
        want = [
            green(places, at, WAVELENGTHS) + image * green(places, at * [-1, 1], WAVELENGTHS) for at in shots
        ]
        assert worst_frequency(as_complex(batch[key][0]), -1.5 * np.array(want)) < 0.002


@pytest.mark.heavy
def test_waves_go_outward_as_exp_of_minus_i_omega_t():
    field = spectrum(spectral([48, 16], [[4.5, 8.5]], [0.1]))[0, 0, 0, 14:, 8]
    assert np.angle(field[1:] / field[:-1]) == pytest.approx(2 * np.pi * 0.1, rel=0.01)
    assert field[0] == pytest.approx(0.25j * hankel1(0, 2 * np.pi), rel=0.005)


@pytest.mark.heavy
def test_in_3d_it_is_a_spherical_wave():
    shot, wavelengths = np.array([3.2, 7.6, 6.9]), np.array([12, 7])
    got = spectrum(spectral([14, 16, 12], [shot.tolist()], 1 / wavelengths, boundary={"x": ["free", "open"]}))
    places = centres([14, 16, 12])
    want = green(places, shot, wavelengths) - green(places, shot * [-1, 1, 1], wavelengths)
    assert worst_frequency(got[0], want[None]) < 0.002


@pytest.mark.heavy
@pytest.mark.endurance
@pytest.mark.parametrize(("frequencies", "tolerance"), [([0.004, 0.12], 1e-3), ([0.05, 0.1], 5e-5)])
def test_a_wide_band_and_a_tight_tolerance_are_met(frequencies, tolerance):
    shot = np.array([12.2, 20.9])
    got = spectrum(spectral([36, 36], [shot.tolist()], frequencies, solver={"tolerance": tolerance}))
    assert (
        worst_frequency(got[0], green(centres([36, 36]), shot, 1 / np.array(frequencies))[None]) < tolerance
    )


@pytest.mark.heavy
def test_a_closed_domain_that_attenuates_is_the_sum_of_its_images():
    shot, frequencies, power = np.array([7.3, 11.6]), np.array([0.06, 0.12]), np.arctan(1 / 8) / np.pi
    medium = {"quality": 8, "reference_frequency": 0.1}
    got = spectrum(spectral([24, 20], [shot.tolist()], frequencies, medium=medium, boundary="periodic"))
    wavelengths = 1 / (frequencies * (frequencies / 0.1) ** -power * (1 + 1j * np.tan(np.pi * power / 2)))
    images = shot + (centres([41, 41]).reshape(-1, 2) - 20.5) * [24, 20]
    want = sum(green(centres([24, 20]) - 0.5, image, wavelengths) for image in images)
    assert worst_frequency(got[0], want[None]) < 0.002


def lens(x, y):
    return 1 - 0.35 * np.exp(-((x - 0.45) ** 2 + (y - 0.55) ** 2) / 0.14**2)


@pytest.mark.heavy
def test_in_a_varying_medium_it_is_a_sparse_direct_solve(tmp_path):
    shot, wavelengths, places, mesh = (
        np.array([6.3, 13.6]),
        np.array([20, 10]),
        centres([40, 40]),
        Mesh(60, 8, 12),
    )
    np.save(path := tmp_path / "lens.npy", lens(*np.moveaxis(places / 40, -1, 0)))
    medium = {"speed": {"type": "file", "path": str(path), "range": [0.6, 1], "smooth": True}}
    got = spectrum(
        spectral([40, 40], [shot.tolist()], 1 / wavelengths, medium=medium, boundary={"x": ["free", "open"]})
    )
    slowness = 1 / lens(*np.meshgrid(mesh.places(0), mesh.places(1), indexing="ij"))
    want = np.array([mesh.solve(2 * np.pi * 40 / length * slowness, shot / 40, 40) for length in wavelengths])
    want[:, np.linalg.norm(places - shot, axis=-1) < 4] = np.nan  # the direct solve has no near field
    assert worst_frequency(got[0], want[None]) < 0.001


INCLUSIONS = {"type": "inclusions", "count": 2, "size": 0.15, "background": 1}
ROW = {"line": {"from": [4, 8], "to": [4, 20], "count": 5}}
FEATURES = {
    "density": {
        "medium": {"density": INCLUSIONS | {"range": [1, 4]}},
        "solver": {"scheme": "chebyshev", "order": 4},
    },
    "array": {
        "shots": {"positions": ROW, "angles": [-20, 10], "element": {"width": 2}},
        "receivers": {
            "positions": {"line": {"from": [24, 4], "to": [24, 24], "count": 4}},
            "element": {"width": 3},
        },
    },
    "obstacles": {
        "medium": {
            "obstacles": {
                "type": "inclusions",
                "count": 2,
                "size": 0.12,
                "within": {"centre": [15, 15], "radius": 7},
            }
        }
    },
    "unequal cells": {"grid": {"shape": [30, 20], "spacing": [1, 1.5]}},
}


@pytest.mark.heavy
@pytest.mark.parametrize("feature", FEATURES)
def test_at_receivers_it_is_the_transform_of_the_traces(feature):
    frequencies, times = np.array([0.06, 0.11]), np.arange(401.0)
    config = spectral(
        [30, 30], [[4.2, 14.3]], frequencies, receivers={"positions": [[5, 15], [25.5, 8], [20, 27]]}
    )
    config |= FEATURES[feature]
    got = as_complex(solved(config)["receiver_spectrum"][0])
    config |= {"output": {}, "time": {"end": 400}, "receivers": config["receivers"] | {"dt": 1}}
    traces = solved(config | {"shots": config["shots"] | {"wavelet": ricker(12)}})["y"][0]
    waves = np.exp(2j * np.pi * frequencies[:, None] * times)
    assert worst_frequency(got, waves @ traces / (waves @ ricker_at(times, 12))[:, None]) < (
        0.01 if feature == "obstacles" else 0.003
    )


@pytest.mark.heavy
def test_a_stored_cell_is_the_mean_of_its_cells_and_receivers_alone_are_the_same():
    config = spectral([24, 20], [[5, 6], [15, 9]], [0.05, 0.1], solver={"scheme": "verlet", "order": 4})
    config["receivers"] = {"positions": [[3, 3], [20, 7]]}
    whole = solved(config)
    coarse = solved(config | {"output": config["output"] | {"shape": [12, 5]}})["y"]
    assert np.allclose(coarse, whole["y"].reshape(1, 2, 2, 12, 2, 5, 4, 2).mean((4, 6)), rtol=0, atol=1e-6)
    alone = solved(config | {"output": config["output"] | {"spectrum": "receivers"}})
    assert np.array_equal(alone["y"], whole["receiver_spectrum"]) and "receiver_spectrum" not in alone


@pytest.mark.heavy
@pytest.mark.endurance
def test_a_sample_that_traps_waves_goes_on_and_its_batch_changes_nothing():
    """A slow disc rings for long, beside media that do not. A tight tolerance changes only where sums end."""
    config = spectral([24, 24], [[7, 9]], [0.05, 0.07], solver={"scheme": "verlet"})
    config["medium"] = {"speed": {"type": "given", "range": [0.3, 1]}}
    disc = np.linalg.norm(centres([24, 24]) - 12, axis=-1) < 7
    speeds = np.array([np.where(disc, inside, 1) for inside in (0.9, 0.4, 0.7)], np.float32)
    with wavegen.Solver(config, threads=1) as solver:
        together = solver(speed=speeds)["y"]
        assert all(np.array_equal(solver(speed=speeds[n : n + 1])["y"][0], together[n]) for n in range(3))
    with wavegen.Solver(config | {"solver": config["solver"] | {"tolerance": 1e-5}}, threads=1) as solver:
        longer = solver(speed=speeds)["y"]
    errors = [worst_frequency(*map(as_complex, pair)) for pair in zip(together, longer, strict=True)]
    assert 0 < max(errors) < 0.002


@pytest.mark.heavy
def test_a_duct_at_its_cut_off_is_refused_before_anything_is_written(gen):
    config = spectral([10, 24], [[2.3, 12]], [1 / 20], boundary={"x": "wall"})
    done = gen.run("--config", gen.write(config), "--output", "out", status=2)
    assert "does not ring down" in done.stderr and not list(gen.folder.glob("out/**/*.h5"))


@pytest.mark.heavy
@pytest.mark.parametrize("refine", [1, 3])
def test_the_cell_on_a_shot_holds_the_field_at_half_a_cell_on_any_mesh(refine):
    """Or a stored cell that averages it never meets the tolerance. Only the real part is singular."""
    got = spectrum(spectral([12, 12], [[5.5, 6.6]], [0.08], solver={"refine": refine, "tolerance": 0.01}))
    assert got[0, 0, 0, 5, 6].real == pytest.approx((0.25j * hankel1(0, np.pi * 0.08)).real, rel=0.01)
