// Writes a field with a bound on its error, reads it back and checks it. It needs only HDF5:
//   h5cc write_and_read.c -o write_and_read -lm && HDF5_PLUGIN_PATH=build/plugin ./write_and_read
#include <hdf5.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kH5warp = 43217, kAbsoluteBound = 2, kRows = 300, kColumns = 500 };

static const double kTolerance = 0.001;
static const char* const kFile = "write_and_read.h5";

// HDF5 has already printed the cause.
static hid_t checked(hid_t status) {
  if (status < 0) exit(EXIT_FAILURE);
  return status;
}

static void write_field(const float* values) {
  const union {
    double value;
    uint64_t bits;
  } tolerance = {kTolerance};
  const unsigned words[] = {kAbsoluteBound, (uint32_t)tolerance.bits, (uint32_t)(tolerance.bits >> 32)};

  const hid_t properties = checked(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_chunk(properties, 2, (hsize_t[]){128, 256}));
  checked(H5Pset_filter(properties, kH5warp, H5Z_FLAG_MANDATORY, 3, words));

  const hid_t file = checked(H5Fcreate(kFile, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  const hid_t space = checked(H5Screate_simple(2, (hsize_t[]){kRows, kColumns}, NULL));
  const hid_t dataset =
      checked(H5Dcreate2(file, "field", H5T_IEEE_F32LE, space, H5P_DEFAULT, properties, H5P_DEFAULT));
  checked(H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  checked(H5Dclose(dataset));
  checked(H5Sclose(space));
  checked(H5Pclose(properties));
  checked(H5Fclose(file));
}

// Reading takes no settings. Returns the stored size.
static hsize_t read_field(float* values) {
  const hid_t file = checked(H5Fopen(kFile, H5F_ACC_RDONLY, H5P_DEFAULT));
  const hid_t dataset = checked(H5Dopen2(file, "field", H5P_DEFAULT));
  checked(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  const hsize_t size = H5Dget_storage_size(dataset);
  checked(H5Dclose(dataset));
  checked(H5Fclose(file));
  return size;
}

int main(void) {
  static float written[kRows * kColumns];
  static float decoded[kRows * kColumns];
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      written[row * kColumns + column] = (float)(280 + 10 * sin(0.02 * row) * cos(0.03 * column));
    }
  }
  write_field(written);
  const hsize_t size = read_field(decoded);

  double error = 0;
  for (int i = 0; i < kRows * kColumns; ++i) error = fmax(error, fabs((double)decoded[i] - written[i]));
  printf("ratio %.1f, largest error %.2g\n", sizeof written / (double)size, error);
  return error <= kTolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
