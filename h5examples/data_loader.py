"""Feeds PyTorch from a compressed file, with forked workers that decode on the CPU. It needs PyTorch."""

import os

import h5py
import numpy as np
import torch
from torch.utils.data import DataLoader

import h5warp

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SAMPLES, SIDE, TOLERANCE = 256, 128, 1e-3


class Images(torch.utils.data.Dataset):  # type: ignore[misc, unused-ignore]
    """Open the file once, read-only. Forked workers share it, and spawned ones open it anew."""

    def __init__(self, path: str) -> None:
        self.images = h5warp.Dataset(h5py.File(path)["images"])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, number: int) -> tuple[torch.Tensor, int]:
        return torch.from_numpy(self.images[number]), number


def use_one_thread(worker: int) -> None:
    """The workers already fill the cores."""
    os.environ["H5WARP_THREADS"] = "1"


def main() -> None:
    number, y, x = np.ogrid[:SAMPLES, :SIDE, :SIDE]
    images = (np.sin(x / 9 + number) * np.cos(y / 13)).astype("f4")
    with h5py.File("data_loader.h5", "w") as file:
        # A sample to a chunk, since the order of reading is random.
        file.create_dataset(
            "images", data=images, chunks=(1, SIDE, SIDE), **h5warp.Filter(tolerance=TOLERANCE)
        )

    expected = torch.from_numpy(images).to(DEVICE)  # Starting CUDA before the fork does the workers no harm.
    loader = DataLoader(
        Images("data_loader.h5"),
        batch_size=32,
        shuffle=True,
        num_workers=2,
        worker_init_fn=use_one_thread,
        multiprocessing_context="fork",
        pin_memory=DEVICE == "cuda",
    )
    for epoch in range(2):
        seen, error = set(), 0.0
        for batch, numbers in loader:  # A real program would train here.
            error = max(error, (batch.to(DEVICE, non_blocking=True) - expected[numbers]).abs().max().item())
            seen.update(numbers.tolist())
        print(f"epoch {epoch}: samples {len(seen)} on {DEVICE}, largest error {error:.2g}")


if __name__ == "__main__":
    main()
