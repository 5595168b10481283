"""h5warp in other libraries. Each module needs the library that it is named after, and h5warp needs none."""
