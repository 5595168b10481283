// Writes a compressed volume, then reads a hyperslab of it into GPU memory, or host memory if there is no
// GPU.
//   cc read_to_device.c -DWITH_CUDA $(pkg-config --cflags --libs h5warp hdf5 cudart) -lm
#include <h5warp.h>
#include <hdf5.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { kSide = 96, kPlanes = 10, kRows = 40 };

static float volume[kSide][kSide][kSide];
static float slab[kPlanes][kRows][kSide];

static void check(h5warp_status status) {
  if (status == H5WARP_OK) return;
  fputs(h5warp_message(), stderr);
  exit(1);
}

static void write_volume(const char* path) {
  for (int z = 0; z < kSide; ++z) {
    for (int y = 0; y < kSide; ++y) {
      for (int x = 0; x < kSide; ++x) volume[z][y][x] = sinf(0.05F * (float)(x + z)) * cosf(0.07F * (float)y);
    }
  }
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(3, (hsize_t[]){kSide, kSide, kSide}, NULL);
  const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(properties, 3, (hsize_t[]){32, kSide, kSide});
  check(h5warp_set_filter(properties, h5warp_tolerance(0.001)));
  const hid_t dataset =
      H5Dcreate2(file, "volume", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, properties, H5P_DEFAULT);
  if (H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, volume) < 0) exit(1);
  H5Dclose(dataset);
  H5Pclose(properties);
  H5Sclose(space);
  H5Fclose(file);
}

int main(void) {
  write_volume("read_to_device.h5");
  const hid_t file = H5Fopen("read_to_device.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset = H5Dopen2(file, "volume", H5P_DEFAULT);
  h5warp_array* array = NULL;
  check(h5warp_open(dataset, H5T_NATIVE_FLOAT, &array));

  h5warp_buffer buffer = {.data = slab, .device = H5WARP_HOST};
#ifdef WITH_CUDA
  void* on_device = NULL;
  if (cudaMalloc(&on_device, sizeof slab) == cudaSuccess)
    buffer = (h5warp_buffer){.data = on_device, .device = 0};
#endif
  // Every fifth plane from 20 on, and the rows from 30 on.
  check(h5warp_read(array, (uint64_t[]){20, 30, 0}, (uint64_t[]){5, 1, 1},
                    (uint64_t[]){kPlanes, kRows, kSide}, buffer));
#ifdef WITH_CUDA
  if (on_device != NULL) {  // A real program would launch its kernels here.
    cudaMemcpy(slab, on_device, sizeof slab, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
  }
#endif

  double error = 0;
  for (int z = 0; z < kPlanes; ++z) {
    for (int y = 0; y < kRows; ++y) {
      for (int x = 0; x < kSide; ++x)
        error = fmax(error, fabsf(slab[z][y][x] - volume[20 + 5 * z][30 + y][x]));
    }
  }
  printf("ratio %.1f, largest error %.2g, read to the %s\n",
         (double)sizeof volume / (double)H5Dget_storage_size(dataset), error,
         buffer.device == H5WARP_HOST ? "host" : "device");
  h5warp_close(array);
  H5Dclose(dataset);
  H5Fclose(file);
  return error <= 0.001 ? 0 : 1;
}
