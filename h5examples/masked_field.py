"""Writes a field that has a land mask, reads it back and checks it. It needs only h5py:

HDF5_PLUGIN_PATH=build/plugin python masked_field.py
"""

import h5py
import numpy as np

H5WARP = 43217
TOLERANCE = 0.001
LAND = -999.0

time, y, x = np.ogrid[:32, :180, :360]
is_land = np.broadcast_to(np.sin(x / 40) + np.cos(y / 25) > 0.8, (32, 180, 360))
temperature = np.where(is_land, LAND, 285 + 12 * np.sin(y / 57) + np.sin(x / 20 + time / 5)).astype("f4")

with h5py.File("masked_field.h5", "w") as file:
    file.create_dataset(
        "temperature",
        data=temperature,
        chunks=(16, 92, 120),
        fillvalue=LAND,  # Which the filter then keeps exact.
        compression=H5WARP,
        compression_opts=(1, 1, 3),  # An error of at most 1 x 10^-3.
    )

with h5py.File("masked_field.h5") as file:
    decoded = file["temperature"][...]
    ratio = decoded.nbytes / file["temperature"].id.get_storage_size()

error = np.abs(decoded - temperature).max()
print(f"ratio {ratio:.1f}, largest error {error:.2g}")
assert error <= TOLERANCE
assert np.array_equal(decoded == LAND, is_land)
