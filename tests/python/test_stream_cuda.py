"""wavegen.Stream on CUDA: its logic on the emulated GPU, then PyTorch and JAX on a real one."""

import threading
from itertools import islice

import numpy as np
import pytest
import wavegen
from support import small_config
from support.emulation import emulate
from support.package import joined, mixed_config, rich_config, same_bits
from wavegen import _native


@pytest.mark.parametrize("versioned", [False, True])
def test_numpy_accepts_both_kinds_of_capsule(versioned):
    if versioned and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("NumPy reads versioned tensors from 2.1 on")
    x = next(iter(wavegen.Stream(rich_config(dtype="float16"), 3)))["x"]

    class Exporter:
        def __dlpack__(self, **_):
            return _native.Library.get().share(x.base.owner, versioned)

    imported = np.from_dlpack(Exporter())
    assert same_bits(imported, x) and imported.ctypes.data == x.ctypes.data


def test_emulated_batches_equal_the_cpus_and_name_their_gpu():
    code = """
        config = rich_config() | {"samples": 7, "time": {"steps": 4}}
        want = list(wavegen.Stream(config, 2))
        for device, gpus in (("cuda", {0}), ("auto", {0}), ("cuda:1", {1})):
            for batch, host in zip(wavegen.Stream(config, 2, device=device), want, strict=True):
                assert {Imported(batch["x"]).gpu} == gpus and same_bits(batch["family"], host["family"])
                assert all(same_bits(Imported(batch[key]).to_host(), host[key]) for key in "xy")
        for misuse in (np.asarray, pickle.dumps):
            with pytest.raises(TypeError, match="cuda:1"):
                misuse(batch["x"])
        with pytest.raises(BufferError):
            batch["x"].__dlpack__(dl_device=(1, 0))
    """
    emulate(code, gpus=2)


def test_emulated_gpus_take_turns():
    code = """
        config = mixed_config(grid={"shape": [41, 33]}, time={"steps": 2})
        tensors = [Imported(batch["y"]) for batch in wavegen.Stream(config, 3, device="cuda:0,1")]
        assert [tensor.gpu for tensor in tensors] == [0, 1] * 4
        assert same_bits(np.concatenate([t.to_host() for t in tensors]), joined(wavegen.Stream(config), "y"))
    """
    emulate(code, gpus=2)


def test_a_short_emulated_stream_leaves_out_the_gpus_that_it_has_no_work_for():
    code = """
        config = small_config(grid={"shape": [41, 33]}, time={"steps": 2})
        tensors = [Imported(batch["y"]) for batch in wavegen.Stream(config, device="cuda:0,1,2", streams=1)]
        assert same_bits(np.concatenate([t.to_host() for t in tensors]), joined(wavegen.Stream(config), "y"))
    """
    emulate(code, gpus=3)


def test_emulated_memory_lasts_exactly_as_long_as_its_tensors():
    code = """
        config = mixed_config(samples=40, grid={"shape": [41, 33]}, time={"steps": 2})
        batches = iter(wavegen.Stream(config, device="cuda", prefetch=2))
        held, addresses = Imported(next(batches)["y"]), set()
        for batch in batches:
            batch["x"].__dlpack__(), batch["y"].__dlpack__(max_version=(1, 0))  # never consumed
            tensor = Imported(batch["y"])
            addresses.add(tensor.data)
            tensor.delete()
        del batch, batches
        assert len(addresses) < 20 and held.data not in addresses and not tensor.is_allocated()
        assert same_bits(held.to_host(), next(iter(wavegen.Stream(config)))["y"])
        thread = threading.Thread(target=held.delete)
        thread.start(), thread.join()
        assert not held.is_allocated()
    """
    emulate(code)


@pytest.mark.heavy
def test_an_emulated_gpu_that_fills_up_or_fails():
    code = """
        config, held = small_config(grid={"shape": [41, 33]}, time={"steps": 2}), []
        with pytest.raises(wavegen.StreamError, match="{}"):
            held.extend(wavegen.Stream(config, 3, device="cuda", streams=1, endless=True))
        assert held and joined(held, "sample").tolist() == list(range(3 * len(held)))
    """
    emulate(code.replace("{}", "hold on to fewer"), memory=2 << 20)
    emulate(code.replace("{}", "cudaErrorIllegalAddress"), failing_launch=400)


def test_an_old_emulated_driver_is_a_warning():
    code = """
        with pytest.warns(UserWarning, match="CUDA 12.4.*CUDA 13.0"):
            assert wavegen.Stream(small_config(), device="auto").devices == ("cpu",)
    """
    emulate(code, driver=12040)


def test_emulated_prefetching_leaves_a_capture_alone():
    code = """
        config = mixed_config(grid={"shape": [41, 33]}, time={"steps": 2})
        os.environ["EMULATED_FAULT"] = "capture"
        batches = iter(wavegen.Stream(config, 3, device="cuda"))
        tensors = [Imported(batch["y"]) for batch in islice(batches, 8)]
        os.environ["EMULATED_FAULT"] = "none"
        assert same_bits(np.concatenate([t.to_host() for t in tensors]), joined(wavegen.Stream(config), "y"))
    """
    emulate(code)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return torch


@pytest.mark.gpu
@pytest.mark.parametrize("config", [mixed_config(), rich_config(), rich_config(dtype="float16")])
def test_torch_gets_the_cpus_bits(torch, config):
    for batch, host in zip(wavegen.Stream(config, 5, device="cuda"), wavegen.Stream(config, 5), strict=True):
        for key in "xy":
            tensor = torch.from_dlpack(batch[key])
            assert tensor.is_cuda and tensor.data_ptr() == torch.from_dlpack(batch[key]).data_ptr()
            assert same_bits(tensor.cpu(), host[key])


@pytest.mark.gpu
def test_a_stream_dataset_gives_the_cpus_windows(torch):
    options = {"window": (2, 1), "normalize": {"mean": 0, "std": 1e35}}  # which leaves denormals
    dataset = wavegen.torch.StreamDataset(rich_config(), 5, device="cuda", **options)
    for batch, host in zip(dataset, wavegen.Stream(rich_config(), 5, **options), strict=True):
        assert all(batch[key].is_cuda and same_bits(batch[key].cpu(), host[key]) for key in "xy")


@pytest.mark.gpu
def test_a_slow_consumer_reads_its_own_batch(torch):
    """Each batch is dropped long before the side stream gets round to copying it."""
    config, side = small_config(samples=600, grid={"shape": [129, 127]}), torch.cuda.Stream()
    copies = torch.empty((200, 3, 1, 129, 127), device="cuda")
    with torch.cuda.stream(side):
        for copy, batch in zip(copies, wavegen.Stream(config, 3, device="cuda", prefetch=2), strict=True):
            torch.cuda._sleep(10**7)
            copy.copy_(torch.from_dlpack(batch["y"]))
    torch.cuda.synchronize()
    assert same_bits(copies.flatten(0, 1).cpu(), joined(wavegen.Stream(config, 100), "y"))


@pytest.mark.gpu
def test_torch_tensors_outlive_the_stream(torch):
    with wavegen.Stream(mixed_config(), 64, device=torch.device("cuda"), endless=True) as stream:
        held = [torch.from_dlpack(batch["y"]) for batch in islice(stream, 0, 400, 100)]
    for number, tensor in enumerate(held):
        host = wavegen.Stream(mixed_config(), 64, start=6400 * number, endless=True)
        assert same_bits(tensor.cpu(), next(iter(host))["y"])


@pytest.mark.gpu
@pytest.mark.parametrize("solver", [{}, {"engine": "spectral"}])
def test_torch_captures_a_graph_while_the_stream_prefetches(torch, solver):
    """Another thread takes batches and keeps them, so the stream allocates, solves and waits meanwhile."""
    config = small_config(samples=10**6, grid={"shape": [501, 501]}, time={"steps": 3500}, solver=solver)
    total, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    total += 1  # loads the kernel
    batches = iter(wavegen.Stream(config, 64, device="cuda", prefetch=40))
    taken = [next(batches)]
    with torch.cuda.graph(graph):
        taker = threading.Thread(target=lambda: taken.extend(islice(batches, 20)))
        taker.start()
        total += 1
        taker.join()
    graph.replay()
    assert total.item() == 2 and len(taken) == 21
    again = next(iter(wavegen.Stream(config, 64, device="cuda", start=20 * 64)))
    assert torch.equal(torch.from_dlpack(taken[-1]["y"]), torch.from_dlpack(again["y"]))


@pytest.mark.gpu
def test_jax_gets_the_cpus_bits(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX finds no GPU")
    config = small_config(samples=600, grid={"shape": [129, 127]})
    stream = wavegen.Stream(config, 3, device="cuda", prefetch=2)
    flipped = [jax.dlpack.from_dlpack(batch["y"])[..., ::-1] for batch in stream]
    assert all(device.platform == "gpu" for device in flipped[0].devices())
    assert same_bits(np.concatenate(flipped)[..., ::-1], joined(wavegen.Stream(config, 100), "y"))
