"""Trains a small denoiser on random crops of a volume that stays compressed on the GPU. It needs PyTorch."""

import h5py
import numpy as np
import torch

import h5warp

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SHAPE, CROP, BATCH = (256, 256, 256), (32, 32, 32), 16

z, y, x = np.ogrid[: SHAPE[0], : SHAPE[1], : SHAPE[2]]
with h5py.File("train_on_crops.h5", "w") as file:
    waves = (np.sin(x / 9 + z / 23) * np.cos(y / 13)).astype("f4")
    file.create_dataset("waves", data=waves, chunks=(32, 128, 128), **h5warp.Filter(tolerance=1e-3))

with h5py.File("train_on_crops.h5") as file:
    volume = h5warp.load(file["waves"], device=DEVICE)
print(f"{volume.nbytes >> 20} MiB of values take {volume.stored_nbytes >> 20} MiB on {volume.device}")

torch.manual_seed(0)
model = torch.nn.Conv3d(1, 1, 3, padding=1).to(DEVICE)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
random = np.random.default_rng(0)
crops = torch.empty((BATCH, 1, *CROP), device=DEVICE)
stream = torch.cuda.current_stream() if DEVICE == "cuda" else None

for step in range(101):
    corners = random.integers(0, np.subtract(SHAPE, CROP), (BATCH, 3), endpoint=True)
    volume.gather(corners, CROP, out=crops[:, 0], stream=stream)  # Only queued, like the rest of the step.
    loss = torch.nn.functional.mse_loss(model(crops + 0.3 * torch.randn_like(crops)), crops)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.4f}")
