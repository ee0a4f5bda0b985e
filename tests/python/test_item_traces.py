"""Traces in a Dataset's and a Stream's items."""

import numpy as np
import pytest
import wavegen
from support import distance, read, small_config
from support.emulation import emulate
from support.package import joined, same_bits, same_items

pytestmark = pytest.mark.filterwarnings("ignore:.*cells")
RECEIVERS = {"positions": [[0.3, 0.3], [0.5, 0.41], [0.7, 0.2]], "every": 2}
BESIDE = small_config(time={"steps": 20, "frames": 5}, receivers=RECEIVERS)
SHOTS = {
    "samples": 4,
    "grid": {"shape": [40, 32]},
    "time": {"steps": 20},
    "medium": {"speed": {"type": "layers", "range": [1, 2]}},
    "shots": {"positions": [[0.4, 0.3], [0.6, 0.3]], "wavelet": {"type": "ricker", "frequency": 1.5}},
    "receivers": RECEIVERS,
}


@pytest.mark.parametrize(("config", "key"), [(SHOTS, "y"), (BESIDE, "traces")])
def test_items_hold_the_files_traces(gen, config, key):
    folder = gen.dataset(config, "--device", "cpu")
    traces = read(folder, "traces")
    for options in ({}, {"normalize": folder}):
        dataset, stream = wavegen.Dataset(folder, **options), wavegen.Stream(config, 3, **options)
        assert same_items(stream, dataset) and same_bits(stream.times, dataset.times)
        assert stream.target_channels == dataset.target_channels
        assert distance(stream.denormalize(dataset[:][key]), traces) < 1e-6
    assert distance(dataset[:][key], (traces - traces.mean()) / traces.std()) < 1e-4
    assert same_bits(wavegen.Dataset(folder, verify=True)[:][key], traces)


def test_each_window_has_its_samples_traces_unless_they_are_left_out(gen):
    folder = gen.dataset(BESIDE, "--device", "cpu")
    stream = wavegen.Stream(BESIDE, 5, window=(2, 1))
    assert same_items(stream, wavegen.Dataset(folder, window=(2, 1)))
    assert same_bits(joined(stream, "traces"), np.repeat(read(folder, "traces"), 3, axis=0))
    for kind, source in ((wavegen.Dataset, folder), (wavegen.Stream, BESIDE)):
        assert "traces" not in next(iter(kind(source, channels="pressure")))
        assert "traces" in next(iter(kind(source, channels=["pressure", "traces"])))


def test_shots_have_no_frames(gen):
    for kind, source in ((wavegen.Dataset, gen.dataset(SHOTS)), (wavegen.Stream, SHOTS)):
        with pytest.raises(wavegen.ConfigError, match="no frames"):
            kind(source, stride=1)


@pytest.mark.heavy
def test_emulated_traces_equal_the_cpus():
    code = f"""
        for config, key, pair in (({SHOTS}, "y", {{}}), ({BESIDE}, "traces", {{"frames": (0, -1)}})):
            for options in (pair, pair | {{"normalize": {{"mean": 0.1, "std": 3}}}}):
                streams = (wavegen.Stream(config, 2, stop=2, device=d, **options) for d in ("cuda", "cpu"))
                batch, host = (next(iter(stream)) for stream in streams)
                assert same_bits(Imported(batch[key]).to_host(), host[key])
    """
    emulate(code)
