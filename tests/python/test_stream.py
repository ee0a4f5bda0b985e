"""wavegen.Stream on the CPU."""

import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from itertools import islice

import h5py
import numpy as np
import pytest
import wavegen
from support import read, small_config
from support.package import ctrl_c_at, joined, mixed_config, python_environment, run_python, same_bits

pytestmark = pytest.mark.filterwarnings("ignore:.*cells")
HOURS_OF_WORK = small_config(time={"steps": 10**9}, solver={"scheme": "verlet"})


def thread_ids():
    """Not their number, since an earlier test's threads may end at any time."""
    return set(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("shape", [[40, 32], [41, 33]])
def test_any_order_gives_the_same_samples(gen, shape):
    config = mixed_config(samples={"train": 200, "test": 200}, grid={"shape": shape}, output={})
    folder = gen.dataset(config, "--device", "cpu")
    random = np.random.default_rng(shape)
    for _ in range(10):
        split, world = str(random.choice(["train", "test"])), random.integers(1, 5)
        size, start, rank = (
            random.choice([1, 2, 7, 16, 70, 300]),
            random.integers(150),
            random.integers(world),
        )
        tuning = {"threads": random.integers(1, 5), "prefetch": random.choice([None, 1, 5])}
        stream = wavegen.Stream(config, size, split=split, start=start, rank=rank, world_size=world, **tuning)
        batches, want = list(stream), np.arange(start + rank, 200, world)
        assert joined(batches, "sample").tolist() == want.tolist()
        assert same_bits(joined(batches, "y"), read(folder, "target", split)[want])
        assert (len(stream), stream.samples) == (len(batches), len(want))
        assert all(len(batch["x"]) == size for batch in batches[:-2])
        assert all(batch[key].ctypes.data % 64 == 0 for batch in batches[:-1] for key in "xy")


def test_endless_and_stop_go_past_the_split(gen):
    want = read(gen.dataset(mixed_config(samples=40), "--device", "cpu"), "target")
    endless = wavegen.Stream(mixed_config(), 8, endless=True)
    assert same_bits(joined(islice(endless, 5), "y"), want)
    assert same_bits(joined(wavegen.Stream(mixed_config(), 8, start=30, stop=40), "y"), want[30:])
    assert endless and endless.samples is None
    with pytest.raises(TypeError, match="endless"):
        len(endless)


def test_distant_samples_are_new():
    near, far = (next(iter(wavegen.Stream(small_config(), start=s, endless=True))) for s in (0, 2**32))
    assert far["sample"].tolist() == [2**32] and not np.array_equal(near["x"], far["x"])


def test_drop_last_keeps_ranks_in_step():
    for rank in range(3):
        stream = wavegen.Stream(mixed_config(), 4, rank=rank, world_size=3, drop_last=True)
        assert [batch["sample"].tolist() for batch in stream] == [list(range(rank, 12, 3))]


def labels(batches):
    return [list(zip(batch["sample"].tolist(), batch["frame"].tolist(), strict=True)) for batch in batches]


@pytest.mark.parametrize(
    ("samples", "size", "ranks", "frames"), [(9, 2, 2, 2), (13, 4, 3, 2), (7, 3, 2, 8), (5, 2, 2, 6)]
)
def test_ranks_take_equal_steps_and_every_item_once(samples, size, ranks, frames):
    config = small_config(samples=samples, time={"end": 0.1, "frames": frames})
    streams = [wavegen.Stream(config, size, stride=1, rank=rank, world_size=ranks) for rank in range(ranks)]
    steps = [labels(stream) for stream in streams]
    assert {len(own) for own in steps} == {len(stream) for stream in streams} == {len(steps[0])}
    assert all(0 < len(batch) <= size for own in steps for batch in own)
    seen = sorted(item for own in steps for batch in own for item in batch)
    assert seen == [(sample, frame) for sample in range(samples) for frame in range(frames - 1)]
    for taken in range(len(steps[0]) + 1):  # rank 0's state serves the last, whose batches are divided
        assert labels(islice(streams[0], taken)) == steps[0][:taken]
        streams[-1].load_state_dict(json.loads(json.dumps(streams[0].state_dict())))
        assert labels(streams[-1]) == (steps[-1][taken:] or steps[-1])


def test_a_rank_that_had_finished_gives_nothing_again_after_a_resume():
    first, second = (wavegen.Stream(small_config(samples=5), rank=rank, world_size=2) for rank in range(2))
    assert joined(islice(first, 2), "sample").tolist() == [0, 2]
    second.load_state_dict(first.state_dict())
    assert list(second) == [] and joined(second, "sample").tolist() == [1, 3]


def test_launched_ranks_divide_the_samples(monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert joined(wavegen.Stream(mixed_config(), 4), "sample").tolist() == list(range(1, 23, 2))
    assert len(list(wavegen.Stream(mixed_config(), rank=0))) == 23
    for options, message in (({}, "drop_last"), ({"batch_size": 4, "stop": 8}, "give rank")):
        with pytest.raises(wavegen.ConfigError, match=message):
            iter(wavegen.Stream(mixed_config(), **options))


def test_loops_over_an_endless_stream_never_repeat():
    stream = wavegen.Stream(small_config(time={"end": 0.1, "frames": 4}), 2, stride=1, endless=True, start=5)
    batches = [*islice(stream, 2), *islice(stream, 2)]
    batches += [batch for pair in islice(zip(stream, stream, strict=True), 2) for batch in pair]
    batches += islice(pickle.loads(pickle.dumps(stream)), 1)
    seen = [item for batch in labels(batches) for item in batch]
    assert seen == [(sample, frame) for sample in range(5, 11) for frame in range(3)]


def test_a_share_may_be_empty():
    assert list(wavegen.Stream(small_config(), start=4)) == []
    assert list(wavegen.Stream(small_config(), rank=5, world_size=6)) == []
    assert list(wavegen.Stream(small_config(), 8, drop_last=True)) == []


def test_loops_restart_and_outlast_their_config(gen, monkeypatch):
    with h5py.File(gen.folder / "fields é.h5", "w") as file:
        file["start"] = np.random.default_rng(0).random((4, 40, 32))
    path = gen.write(small_config(families=[{"type": "file", "path": "fields é.h5", "dataset": "start"}]))
    want = read(gen.dataset(path.read_text(), "--device", "cpu"), "target")
    monkeypatch.chdir(gen.folder)
    streams = [wavegen.Stream(path.name, 3), wavegen.Stream(json.loads(path.read_text()), 3)]
    path.unlink()
    monkeypatch.chdir("/")
    for stream in (*streams, *streams, pickle.loads(pickle.dumps(streams[0]))):
        assert same_bits(joined(stream, "y"), want)


def test_overrides_and_numpy_values():
    config = small_config(seed=np.int64(3), description="naïve 🌊")
    stream = wavegen.Stream(config, overrides={"grid.shape": np.array([48, 40]), "output.dtype": "float16"})
    assert (stream.config["seed"], stream.config["description"]) == (3, "naïve 🌊")
    x = next(iter(stream))["x"]
    assert (x.shape, x.dtype) == ((1, 1, 48, 40), np.float16)


def test_held_arrays_keep_their_values_and_the_rest_is_reused():
    held, addresses = [], set()
    with wavegen.Stream(small_config(), 256, endless=True, threads=2, prefetch=2) as stream:
        for number, batch in enumerate(islice(stream, 60)):
            addresses.add(batch["x"].ctypes.data)
            if number % 20 == 0:
                held += [(view, view.copy()) for view in (np.from_dlpack(batch["y"]), batch["x"][3:5])]
            else:
                batch["x"][...] = batch["y"][...] = np.nan
    del stream, batch
    gc.collect()
    assert all(same_bits(view, copy) for view, copy in held)
    assert len(addresses) < 40


def test_an_abandoned_loop_leaves_no_thread():
    before = thread_ids()
    for _ in wavegen.Stream(small_config(), endless=True, threads=3):
        assert thread_ids() - before
        break
    for _ in range(1000):  # a joined thread lingers in /proc for a moment
        if thread_ids() <= before:
            break
        threading.Event().wait(0.01)
    assert thread_ids() <= before


def test_streams_side_by_side():
    want = [joined(wavegen.Stream(mixed_config(seed=seed), 5), "y") for seed in range(3)]
    steps = zip(*(wavegen.Stream(mixed_config(seed=seed), 5) for seed in range(3)), strict=True)
    for batches, values in zip(zip(*steps, strict=True), want, strict=True):
        assert same_bits(joined(batches, "y"), values)


def test_a_wait_frees_the_gil_and_ends_on_close():
    stream = wavegen.Stream(HOURS_OF_WORK)
    batches = iter(stream)
    threading.Timer(0.2, stream.close).start()
    assert list(batches) == []


def test_ctrl_c_interrupts_a_long_solve():
    code = f"""if True:
        import signal, wavegen
        signal.signal(signal.SIGINT, signal.default_int_handler)
        batches = iter(wavegen.Stream({HOURS_OF_WORK}))
        library = wavegen._native.Library.get()
        wait = library.stream_next
        library.stream_next = lambda *arguments: (wait(*arguments), print("solving", flush=True))[0]
        next(batches)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], env=python_environment(), **pipes) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()


def test_exit_with_everything_still_alive():
    code = f"""
        import threading, numpy as np, wavegen
        batches = iter(wavegen.Stream({small_config()}, endless=True))
        cycle = [next(batches), np.from_dlpack(next(batches)["x"]), next(batches)["y"].__dlpack__()]
        cycle.append(cycle)
        threading.Thread(target=list, args=[iter(wavegen.Stream({HOURS_OF_WORK}))], daemon=True).start()
        print("done")
    """
    assert run_python(code) == "done\n"


def test_a_forked_child_starts_its_own_loop():
    code = f"""
        import os, sys, warnings, wavegen
        warnings.simplefilter("ignore", DeprecationWarning)
        stream = wavegen.Stream({small_config()}, endless=True)
        batches = iter(stream)
        next(batches)
        if os.fork() == 0:
            try:
                next(batches)
            except wavegen.Error as error:
                print("forked" in str(error), next(iter(stream))["sample"])
            sys.exit()
        print(os.wait()[1], next(batches)["sample"])
    """
    assert run_python(code) == "True [1]\n0 [1]\n"


def test_a_bad_sample_is_named_after_the_good_ones():
    family = {"type": "point", "width": 0.1, "amplitude": {"choice": [1] * 30 + [1e6]}}
    config = small_config(samples=400, families=[family])
    bad = np.flatnonzero(joined(wavegen.Stream(config, 400), "x").max((1, 2, 3)) > 1e5)[0]
    batches, seen = iter(wavegen.Stream(config, overrides={"output.dtype": "float16"}, threads=3)), []
    for _ in range(2):
        with pytest.raises(wavegen.StreamError, match=rf"sample {bad}\b.*float16"):
            seen.extend(batches)
    assert all(np.isfinite(batch["x"]).all() for batch in seen) and len(seen) <= bad


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "absent.json"}, "absent.json"),
        ({"config": small_config(sead=1)}, "seed"),
        ({"config": small_config(seed=float("nan"))}, "not JSON"),
        ({"config": small_config(seed={1})}, "not JSON"),
        ({"overrides": {"time.courant": 5, "solver.scheme": "verlet"}}, "courant"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2**40}, "batch_size"),
        ({"start": -1}, "start"),
        ({"start": 5}, "start"),
        ({"start": 2**64}, "start"),
        ({"stop": 3, "endless": True}, "endless"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"split": "validation"}, "valid or test"),
        ({"split": "test"}, "no test samples"),
        ({"split": "train\0"}, "NUL"),
        ({"device": "tpu"}, "tpu"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(wavegen.ConfigError, match=message):
        wavegen.Stream(**{"config": small_config()} | arguments)


def test_a_split_without_families_is_refused():
    config = small_config(families=[{"type": "point", "width": 0.1, "splits": ["train"]}])
    with pytest.raises(wavegen.ConfigError, match="no family"):
        wavegen.Stream(config, split="test", endless=True)


def test_a_batch_beyond_the_memory_is_an_error():
    stream = wavegen.Stream(
        small_config(grid={"shape": [1024, 1024]}, time={"steps": 1}, solver={"scheme": "verlet"}),
        2**20,
        endless=True,
        threads=1,
    )
    with pytest.raises(wavegen.StreamError, match="lower the batch size"):
        next(iter(stream))


def test_a_missing_gpu_is_an_error():
    code = f"""
        import wavegen
        try:
            wavegen.Stream({small_config()}, device="cuda")
        except wavegen.Error as error:
            print(error)
    """
    assert "cuda" in run_python(code, CUDA_VISIBLE_DEVICES="").lower()


def test_a_config_warns_once():
    with pytest.warns(UserWarning, match="cells"):
        stream = wavegen.Stream(small_config(families=[{"type": "point", "width": 0.01}]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list(stream)) == 4


def test_a_stream_states_its_datasets_label_error(gen):
    config = small_config(boundary="open")
    data = wavegen.generate(config, gen.folder / "data", quiet=True)
    assert 0 < wavegen.Stream(config).label_error == data.label_error


def test_a_plan_is_made_once_and_only_for_its_own_config():
    """A mark in the plan's record shows that it was taken."""
    pickled = pickle.dumps(wavegen.Stream(small_config()))
    for settings, is_taken in (([], True), ([b"solver.tolerance=0.005"], False)):
        stream = pickle.loads(pickled)
        marked = json.loads(stream._source["plan"]) | {"label_error_method": "marked"}
        stream._source |= {"plan": json.dumps(marked).encode(), "settings": settings}
        assert (stream._describe({})["label_error_method"] == "marked") == is_taken


@pytest.mark.parametrize("kind", ["Stream", "Solver"])
def test_ctrl_c_ends_the_planning(kind):
    """Its pilots would take many minutes."""
    with ctrl_c_at(f"{kind.lower()}_open") as statuses:
        getattr(wavegen, kind)(mixed_config(boundary="open", time={"end": 2e4}))
    assert statuses.get(timeout=200) != wavegen._native.OK
