"""Streams in the real DataLoader, in Lightning, Accelerate and Grain, and under torchrun.

Whatever forks runs in a process of its own, since other tests leave threads that a fork would trip over.
"""

import json
import pickle
import subprocess
import sys
import textwrap
from itertools import islice

import pytest
import wavegen
from support.package import joined, mixed_config, python_environment, rich_config, run_python, same_bits

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore:.*cells")]

PRELUDE = """
import json, logging, os, sys, pytest, torch, wavegen
from itertools import islice
from torch.utils.data import DataLoader, get_worker_info
from support.package import *
from wavegen.torch import StreamDataset

def samples(batches):
    return joined(list(batches), "sample").tolist()

def loader(dataset, kind=DataLoader, **options):
    return kind(dataset, **{"batch_size": None, "num_workers": 2} | options)
"""

LIGHTNING = """
import lightning
logging.disable(logging.WARNING)

def fit(data, resume=None, hooked=None, saving={}, **options):
    '''Each epoch's samples, and the epochs that were validated.'''
    seen, validated = {}, []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            seen.setdefault(self.current_epoch, []).extend(batch["sample"].tolist())
            return (self.weight * batch["x"]).sum()

        def validation_step(self, batch):
            validated.append(self.current_epoch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

        def on_save_checkpoint(self, checkpoint):
            checkpoint["stream"] = hooked and hooked.state_dict()

        def on_load_checkpoint(self, checkpoint):
            if hooked:
                hooked.load_state_dict(checkpoint["stream"])

    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        "saved", "{step}", save_top_k=-1, enable_version_counter=False, **saving
    )
    quiet = dict(logger=False, enable_progress_bar=False, enable_model_summary=False, num_sanity_val_steps=0)
    trainer = lightning.Trainer(accelerator="cpu", callbacks=[saver], **quiet, **options)
    valid = wavegen.torch.loader(small_config(samples={"valid": 2}), 2, split="valid")
    trainer.fit(Model(), data, valid, ckpt_path=resume and f"saved/step={resume}.ckpt")
    return list(seen.values()), validated
"""


def samples(batches):
    return joined(list(batches), "sample").tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"window": (2, 1), "normalize": {"mean": 0.5, "std": 3}, "start": 2, "drop_last": True},
        {"stride": 1, "indices": [9, 900, 4, 4], "start": 1},
    ],
)
def test_each_rank_gets_a_streams_batches(options):
    for rank in range(2):
        arguments = {"config": rich_config(), "batch_size": 6, "rank": rank, "world_size": 2} | options
        dataset, stream = wavegen.torch.StreamDataset(**arguments), wavegen.Stream(**arguments)
        assert len(dataset) == len(stream)
        for _ in range(2):
            for got, want in zip(dataset, stream, strict=True):
                assert all(same_bits(got[key].numpy(), want[key]) for key in want)


def test_ranks_that_cannot_keep_in_step_are_refused():
    for rank in range(2):
        with pytest.raises(wavegen.ConfigError, match="drop_last"):
            iter(wavegen.torch.StreamDataset(mixed_config(), rank=rank, world_size=2))
    assert len(list(wavegen.torch.StreamDataset(mixed_config(), rank=0, world_size=2, drop_last=True))) == 11
    assert len(list(wavegen.torch.StreamDataset(mixed_config(), rank=0, world_size=2, split="test"))) == 3


def test_epochs_go_on_and_states_resume():
    def make(**options):
        return wavegen.torch.StreamDataset(rich_config(), 3, window=(2, 1), **options)

    endless, want = make(endless=True), [item // 4 for item in range(92)]
    assert samples(islice(endless, 3)) + samples(islice(endless, 2)) == want[:15]
    state = json.loads(json.dumps(endless.state_dict()))
    assert samples(islice(pickle.loads(pickle.dumps(endless)), 2)) == want[15:21]
    for resumed in (make(endless=True), finite := make()):
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state and samples(islice(resumed, 2)) == want[15:21]
    finite.load_state_dict(state)
    assert samples(finite) == want[15:] and finite.state_dict()["batches"] == 0 and samples(finite) == want
    with pytest.raises(wavegen.ConfigError, match="world_size 1, and this dataset has 2"):
        make(rank=0, world_size=2).load_state_dict(state)
    with pytest.raises(wavegen.ConfigError, match="give both"):
        make(rank=1)


def test_a_loader_and_its_dataset_have_one_position():
    endless = wavegen.torch.loader(mixed_config(), 2, endless=True)
    loops = (endless, endless, endless.dataset, endless)
    assert [sample for loop in loops for sample in samples(islice(loop, 2))] == list(range(16))
    finite = wavegen.torch.loader(mixed_config(), 2)
    finite.load_state_dict(endless.state_dict())
    assert samples(finite) == list(range(16, 23)) and samples(finite.dataset) == list(range(23))


def test_workers_give_what_one_process_does(tmp_path):
    """The spawned worker's loop ends while it is still sending a batch, which must not abort it."""
    slow = """
        import time, torch

        class SlowToSend(dict):
            def __reduce__(self):
                end = time.monotonic() + 0.7 * (self["late"] > 0)
                while time.monotonic() < end:
                    torch.zeros(1 << 20)  # in PyTorch's C++, without the GIL
                return self["batch"].__reduce__()

        def collate(batch):
            return SlowToSend(batch=torch.utils.data.default_convert(batch), late=batch["sample"][0] >= 32)
    """
    (tmp_path / "slow.py").write_text(textwrap.dedent(slow))
    code = """
        sys.path.append(sys.argv[1])
        import slow
        from torchdata.stateful_dataloader import StatefulDataLoader

        class Wrapped(torch.utils.data.IterableDataset):
            def __init__(self, make):
                self.make = make

            def __iter__(self):
                return iter(self.make())

        batches = list(loader(StreamDataset(mixed_config(), 4)))
        assert same_bits(joined(batches, "y"), joined(wavegen.Stream(mixed_config()), "y"))
        assert type(batches[0]) is dict
        assert samples(loader(StreamDataset(mixed_config()), batch_size=5, drop_last=True)) == list(range(20))
        made_here = wavegen.Stream(mixed_config(), 4, rank=0)
        for make in (
            lambda: made_here,
            lambda: wavegen.Stream(mixed_config(), 4),
            lambda: wavegen.Stream(mixed_config(), 4, rank=get_worker_info().id, world_size=2),
        ):
            assert sorted(samples(loader(Wrapped(make)))) == list(range(23))

        endless, seen = StreamDataset(small_config(), 2, endless=True), []
        spawned = loader(endless, num_workers=1, multiprocessing_context="spawn", collate_fn=slow.collate)
        for epoch in (endless, loader(endless), loader(endless), spawned, endless):
            seen += samples(islice(epoch, 4))
        assert seen == list(range(40))
        kept = loader(endless, persistent_workers=True)
        for epoch in (loader(endless, collate_fn=dict), loader(endless, collate_fn=dict), kept, kept):
            seen += samples(islice(epoch, 4))
        assert seen == sorted(set(seen))

        for persistent in (False, True):  # loops that overlap, or are dropped unused
            options, seen = {"num_workers": 1, "persistent_workers": persistent}, []
            exact = wavegen.torch.loader(small_config(), 2, endless=True, **options)
            for count in (0, 2, 0, 1, 3):
                running = iter(exact)
                seen += [sample for batch in islice(running, count) for sample in batch["sample"].tolist()]
            assert seen == list(range(12))

        for kind, size, options in ((DataLoader, None, {"batch_size": 2}), (StatefulDataLoader, 2, {})):
            first, second = (loader(StreamDataset(mixed_config(), size), kind, **options) for _ in range(2))
            taken = samples(islice(first, 3))
            saved, restored = (first.dataset, second.dataset) if kind is DataLoader else (first, second)
            restored.load_state_dict(saved.state_dict())
            assert taken + samples(second) == samples(second) == list(range(23))

        with pytest.raises(wavegen.ConfigError, match="num_workers=0"):
            list(loader(StreamDataset(small_config(), device="cuda"), num_workers=1))
    """
    run_python(PRELUDE + textwrap.dedent(code), tmp_path, PYTHONWARNINGS="ignore")


def test_lightning_resumes_at_any_step(tmp_path):
    code = """
        os.chdir(sys.argv[1])
        config, length = small_config(samples=6), {"max_epochs": 3, "limit_train_batches": 3}
        for endless, workers in ((False, 0), (True, 0), (True, 1)):
            def run(resume=None):
                data = wavegen.torch.loader(config, 2, endless=endless, num_workers=workers)
                return sum(fit(data, resume, saving={"every_n_train_steps": 1}, **length)[0], [])

            whole = run()
            assert whole == (list(range(18)) if endless else list(range(6)) * 3)
            for step in (4, 3, 2):  # each writes the later checkpoints again
                assert run(step) == whole[2 * step :], (endless, workers, step)

        for hooks, count, workers in ((1, 6, 0), (1, 8, 2), (1, None, 0), (1, None, 2), (0, None, 0)):
            def run(resume=None):
                options = {"stop": count} if count else {"endless": True}
                if not hooks:
                    return fit(wavegen.torch.loader(config, 2, **options), resume, **length)[0]
                data = StreamDataset(config, 2, **options)
                return fit(loader(data, num_workers=workers), resume, data, **length)[0]

            whole = run()
            assert run(3) == whole[1:] and len(whole) == 3, (hooks, count, workers)

        single = loader(StreamDataset(small_config(samples=20)), batch_size=4, drop_last=True)
        assert fit(single, max_epochs=1) == ([list(range(20))], [0])
    """
    run_python(PRELUDE + LIGHTNING + textwrap.dedent(code), tmp_path, PYTHONWARNINGS="ignore")


def test_two_ranks_in_lightning_and_accelerate(tmp_path):
    code = """
        import accelerate

        found = {}
        for name, resume in (("whole", None), ("resumed", 3)):
            data = wavegen.torch.loader(small_config(), 2, endless=True)  # at first without a group
            found[name] = fit(data, resume, devices=2, max_epochs=2, limit_train_batches=3)[0]
        found["uneven"] = fit(wavegen.torch.loader(small_config(samples=9), 2), devices=2, max_epochs=1)[0][0]
        found["plain"] = samples(wavegen.Stream(mixed_config(), 4))

        for dispatch, workers in ((None, 0), (False, 0), (None, 2), (False, 2)):
            choice = accelerate.DataLoaderConfiguration(dispatch_batches=dispatch)
            accelerator = accelerate.Accelerator(cpu=True, dataloader_config=choice)
            data = loader(StreamDataset(small_config(samples=12)), batch_size=3, num_workers=workers)
            prepared = accelerator.prepare(data)
            assert len(prepared) == 2
            found[f"accelerate {dispatch} {workers}"] = samples(prepared)
        found["accelerate, unprepared"] = samples(data)
        accelerator = accelerate.Accelerator(cpu=True)
        data = wavegen.torch.loader(small_config(samples=12), 2)
        found["accelerate, batched"] = samples(accelerator.prepare(data))
        endless = wavegen.torch.loader(small_config(), 2, endless=True)
        taken = samples(islice(accelerator.prepare(endless), 2))
        assert os.environ["RANK"] == "1" or 2 * endless.state_dict()["batches"] > max(taken)
        with open(f"{os.environ['RANK']}.json", "w") as file:
            json.dump(found, file)
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()  # else Gloo's threads may abort the exit
    """
    (tmp_path / "train.py").write_text(PRELUDE + LIGHTNING + textwrap.dedent(code))
    # The launcher binds a port of its own choice, so no other test can take that first.
    launch = [
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, "train.py"],
        cwd=tmp_path,
        env=python_environment(GLOO_SOCKET_IFNAME="lo"),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    for rank, found in enumerate(ranks):
        assert found["whole"] == [list(range(rank, 12, 2)), *found["resumed"]]
        assert found["resumed"] == [list(range(12 + rank, 24, 2))]
        assert found["uneven"] == list(range(rank, 9, 2)) and found["plain"] == list(range(rank, 23, 2))
    together = [sorted(ranks[0][name] + ranks[1][name]) for name in ranks[0] if name.startswith("accelerate")]
    assert together == [list(range(12))] * 6


def test_grain_workers_take_a_slice_or_are_refused():
    code = """
        import grain, pytest, wavegen
        from support import small_config

        def solve(ranks):
            with pytest.raises(wavegen.ConfigError, match="Grain's workers"):
                iter(wavegen.Stream(small_config()))
            yield from wavegen.Stream(small_config(samples=6), 2, stride=1, **ranks)

        class Batches(grain.DatasetIterator):
            def __init__(self, ranks):
                super().__init__()
                self.batches = solve(ranks)

            def __next__(self):
                return next(self.batches)

            def get_state(self):
                return {}

            def set_state(self, state):
                pass

        class Source(grain.IterDataset):
            ranks = None

            def set_slice(self, part, sequential_slice=False):
                self.ranks = {"rank": part.start, "world_size": part.step}

            def __iter__(self):
                return Batches(self.ranks)

        batches = Source().mp_prefetch(grain.MultiprocessingOptions(num_workers=2))
        print(sorted(int(sample) for batch in batches for sample in batch["sample"]))
    """
    assert run_python(code, PYTHONWARNINGS="ignore") == f"{list(range(6))}\n"
