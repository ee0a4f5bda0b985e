"""Checksums and statistics, which the device that holds a sample takes, against zlib and NumPy."""

import zlib

import h5py
import numpy as np
import pytest
from support import shards, small_config
from support.emulation import Run


# The counts are odd. The first two have frames of several pieces.
@pytest.mark.parametrize(
    ("dtype", "shape", "frames"),
    [("float16", [41, 39, 43], 3), ("float32", [255, 259], 3), ("float64", [9, 11], 5)],
)
def test_both_devices_give_zlibs_checksums_and_numpys_sums(emulated, dtype, shape, frames):
    config = small_config(
        samples=2,
        grid={"shape": shape},
        time={"steps": frames - 1, "frames": frames},
        families=[{"type": "point", "width": 0.3}],
        solver={"scheme": "verlet", "engine": "reference"},
        output={"dtype": dtype, "fields": ["pressure", "velocity"]},
    )
    gpu = Run(emulated, config, "cuda", "--streams", 1)
    assert gpu.files == Run(emulated, config, "cpu").files
    with h5py.File(shards(gpu.folder)[0]) as shard:
        pressure, velocity = shard["t0_fields/pressure"][...], shard["t1_fields/velocity"][...]
        checksums = [zlib.crc32(p.tobytes() + v.tobytes()) for p, v in zip(pressure, velocity, strict=True)]
        assert list(shard["checksum"]) == checksums
        by_frame = [
            [zlib.crc32(p.tobytes() + v.tobytes()) for p, v in zip(*both, strict=True)]
            for both in zip(pressure, velocity, strict=True)
        ]
        assert shard["frame_checksum"][...].tolist() == by_frame
        for channel, row in zip([pressure, *np.moveaxis(velocity, -1, 0)], shard["moments"], strict=True):
            values = channel.astype(np.float64)
            for part, (count, total, squares) in zip(
                (values, np.diff(values, axis=1)), (row[:3], row[3:]), strict=True
            ):
                assert count == part.size
                assert abs(total - part.sum()) <= 1e-13 * np.abs(part).sum()
                assert squares == pytest.approx(np.square(part).sum(), rel=1e-13, abs=0)
