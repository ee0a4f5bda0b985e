"""The package in PyTorch, JAX and Grain, and the examples that train with them."""

import re
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import wavegen
from PIL import Image
from support import ROOT, distance, read
from support.package import joined, mixed_config, python_environment, rich_config, run_python, same_bits

pytestmark = pytest.mark.heavy


def test_data_loader_workers(gen):
    """In a process of its own, since other tests leave threads that a fork would trip over."""
    code = """
        import sys, numpy as np, wavegen
        from torch.utils.data import ConcatDataset, DataLoader
        from support import read
        dataset = ConcatDataset([wavegen.Dataset(folder) for folder in sys.argv[1:]])
        want = np.concatenate([read(folder, "input") for folder in sys.argv[1:]])
        assert all(np.array_equal(dataset[i]["x"], want[i]) for i in (0, -1))  # leaves shards open
        for method, workers in (("fork", 2), ("spawn", 1), ("forkserver", 1)):
            loader = DataLoader(dataset, batch_size=3, num_workers=workers, multiprocessing_context=method)
            print(np.array_equal(np.concatenate([batch["x"] for batch in loader]), want))
    """
    folders = [gen.dataset(rich_config(compression=kind)) for kind in ("none", "gzip")]
    assert run_python(code, *folders, PYTHONWARNINGS="ignore").split() == ["True"] * 3


def test_distributed_sampler(gen):
    from torch.utils.data import DataLoader, DistributedSampler

    folder = gen.dataset(mixed_config(samples=24))
    dataset, batches = wavegen.Dataset(folder, normalize=True), []
    for rank in range(3):
        batches += DataLoader(dataset, batch_size=5, sampler=DistributedSampler(dataset, 3, rank))
    order = joined(batches, "sample")
    assert sorted(order) == list(range(24)) != order.tolist()
    restored = np.concatenate([dataset.denormalize(batch["y"]) for batch in batches])
    assert distance(restored, read(folder, "target")[order]) < 1e-6


def test_grain(gen):
    import grain

    folder = gen.dataset(mixed_config())
    batches = list(grain.MapDataset.source(wavegen.Dataset(folder)).shuffle(0).batch(4).to_iter_dataset())
    order = joined(batches, "sample")
    assert sorted(order) == list(range(23)) != order.tolist()
    assert same_bits(joined(batches, "x"), read(folder, "input")[order])

    def start():
        sampler = grain.samplers.IndexSampler(23, shuffle=True, seed=1, num_epochs=1)
        return iter(grain.DataLoader(data_source=wavegen.Dataset(folder), sampler=sampler))

    first, resumed = start(), start()
    next(first)
    resumed.set_state(first.get_state())
    assert [item["sample"] for item in resumed] == [item["sample"] for item in first] != []


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_torch_and_jax_share_a_streams_memory(gen, dtype):
    import jax
    import torch

    config = mixed_config(samples=600, output={"dtype": dtype})
    want, tensors, arrays = read(gen.dataset(config, "--device", "cpu"), "target"), [], []
    with wavegen.Stream(config, 20, endless=True) as stream:
        for batch in islice(stream, 30):
            tensors.append(torch.from_dlpack(batch["y"]))
            arrays.append(jax.dlpack.from_dlpack(batch["y"]))
            assert tensors[-1].data_ptr() == arrays[-1].unsafe_buffer_pointer() == batch["y"].ctypes.data
    assert same_bits(torch.cat(tensors), want) and same_bits(np.concatenate(arrays), want)


@pytest.mark.parametrize("example", ["unet_torch.py", "unet_jax.py"])
def test_examples_take_a_few_steps(example, tmp_path):
    command = [sys.executable, ROOT / "python/examples" / example, "--steps", "10", "--output", tmp_path]
    printed = subprocess.check_output(command, cwd=tmp_path, env=python_environment(), text=True)
    ours, trivial = map(float, re.findall(r"\): (\S+)", printed))
    assert 0 < ours < 2 and 0.5 < trivial <= 1
    assert np.asarray(Image.open(tmp_path / "prediction.png")).std() > 10
