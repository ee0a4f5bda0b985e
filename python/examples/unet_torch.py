"""Train a U-Net in PyTorch to predict a wave from its initial state, from files.

Needs torch and matplotlib. Writes the dataset and prediction.png under --output.
"""

import argparse
import itertools
import subprocess
import sys
from pathlib import Path

import torch
import wavegen
from report import CONFIG, report
from torch import nn
from torch.utils.data import DataLoader


def block(inputs: int, outputs: int) -> nn.Module:
    """The box is periodic, so the convolutions wrap round."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="circular"),
        nn.GELU(),
        nn.Conv2d(outputs, outputs, 3, padding=1, padding_mode="circular"),
    )


class UNet(nn.Module):
    """One level: down, the coarser levels, and up again beside a skip connection."""

    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        width, *coarser = widths
        inner = UNet(width, coarser) if len(coarser) > 1 else block(width, coarser[0])
        self.enter = block(inputs, width)
        self.below = nn.Sequential(nn.AvgPool2d(2), inner, nn.ConvTranspose2d(coarser[0], width, 2, stride=2))
        self.leave = block(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.enter(x)
        return x + self.leave(torch.cat([x, self.below(x)], dim=1))


def fit(model: nn.Module, train: wavegen.Dataset, steps: int, device: str) -> None:
    loader = DataLoader(train, batch_size=16, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=4e-3, total_steps=steps)
    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, batch in enumerate(itertools.islice(epochs, steps)):
        loss = nn.functional.mse_loss(model(batch["x"].to(device)), batch["y"].to(device))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--output", type=Path, default=Path("out/unet"))
    args = parser.parse_args()

    folder = args.output / "dataset"
    subprocess.run([sys.executable, "-m", "wavegen", "--config", CONFIG, "--output", folder], check=True)
    train, test = (wavegen.Dataset(folder, split, normalize=True) for split in ("train", "test"))

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = nn.Sequential(UNet(1, [12, 24, 48]), nn.Conv2d(12, 1, 1)).to(device)
    fit(model, train, args.steps, device)

    batch = next(iter(DataLoader(test, batch_size=len(test))))
    with torch.no_grad():
        prediction = model(batch["x"].to(device)).cpu()
    arrays = (test.denormalize(values).numpy() for values in (batch["x"], batch["y"], prediction))
    report(*arrays, picture=args.output / "prediction.png")


if __name__ == "__main__":
    main()
