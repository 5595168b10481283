// Each rank compresses a slab of planes into one file, then reads a band of rows that all ranks wrote.
//   mpicc with_mpi.c $(pkg-config --cflags --libs h5warp hdf5-openmpi) -lm && mpirun -n 2 ./a.out
#include <h5warp.h>
#include <hdf5.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kPlanes = 40, kRows = 200, kColumns = 300, kChunkPlanes = 16 };

static const double kTolerance = 0.001;
static const char* const kFile = "with_mpi.h5";

typedef struct {
  uint64_t start[3];
  uint64_t count[3];
  float* values;
} Share;

// A rank that merely left would keep the others waiting.
static void require(int succeeded) {
  if (succeeded) return;
  fputs(h5warp_message(), stderr);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

// This rank's part of the volume, which is cut along `axis` at multiples of `unit`. It may be empty.
static Share share_along(int axis, uint64_t unit) {
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  Share share = {.count = {kPlanes, kRows, kColumns}};
  const uint64_t length = share.count[axis];
  const uint64_t units = (length + unit - 1) / unit;
  const uint64_t end = units * (rank + 1) / ranks * unit;
  share.start[axis] = units * rank / ranks * unit;
  share.count[axis] = (end < length ? end : length) - share.start[axis];
  share.values = calloc(share.count[0] * share.count[1] * share.count[2] + 1, sizeof(float));
  if (share.values == NULL) abort();
  return share;
}

static float temperature(const Share* share, uint64_t index) {
  const uint64_t x = index % kColumns;
  const uint64_t y = share->start[1] + index / kColumns % share->count[1];
  const uint64_t z = share->start[0] + index / kColumns / share->count[1];
  return (float)(280 + 10 * sin(0.03 * (double)(x + z)) * cos(0.02 * (double)y));
}

static void write_slab(hid_t access) {
  // In whole chunks, HDF5 need not send values between the ranks.
  const Share slab = share_along(0, kChunkPlanes);
  for (uint64_t i = 0; i < slab.count[0] * kRows * kColumns; ++i) slab.values[i] = temperature(&slab, i);

  const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(properties, 3, (hsize_t[]){kChunkPlanes, 100, kColumns});
  require(h5warp_set_filter(properties, h5warp_tolerance(kTolerance)) == H5WARP_OK);
  const hid_t space = H5Screate_simple(3, (hsize_t[]){kPlanes, kRows, kColumns}, NULL);
  const hid_t file = H5Fcreate(kFile, H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hid_t dataset =
      H5Dcreate2(file, "temperature", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, properties, H5P_DEFAULT);

  // The write is collective: a rank with no planes calls it too.
  h5warp_array* array = NULL;
  require(h5warp_open(dataset, H5T_NATIVE_FLOAT, &array) == H5WARP_OK);
  const h5warp_buffer from = {.data = slab.values, .device = H5WARP_HOST};
  require(h5warp_write(array, slab.start, NULL, slab.count, from) == H5WARP_OK);
  h5warp_close(array);
  require(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
  H5Sclose(space);
  H5Pclose(properties);
  free(slab.values);
}

// Reads are independent. Returns this rank's largest error.
static double read_band(hid_t access, hsize_t* stored_size) {
  const Share band = share_along(1, 1);
  const hid_t file = H5Fopen(kFile, H5F_ACC_RDONLY, access);
  const hid_t dataset = H5Dopen2(file, "temperature", H5P_DEFAULT);
  h5warp_array* array = NULL;
  require(h5warp_open(dataset, H5T_NATIVE_FLOAT, &array) == H5WARP_OK);
  const h5warp_buffer to = {.data = band.values, .device = H5WARP_HOST};
  require(h5warp_read(array, band.start, NULL, band.count, to) == H5WARP_OK);
  *stored_size = H5Dget_storage_size(dataset);
  h5warp_close(array);
  H5Dclose(dataset);
  H5Fclose(file);

  double error = 0;
  for (uint64_t i = 0; i < kPlanes * band.count[1] * kColumns; ++i)
    error = fmax(error, fabsf(band.values[i] - temperature(&band, i)));
  free(band.values);
  return error;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  write_slab(access);
  hsize_t stored_size = 0;
  double error = read_band(access, &stored_size);
  H5Pclose(access);

  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    printf("ratio %.1f, largest error %.2g\n", sizeof(float[kPlanes][kRows][kColumns]) / (double)stored_size,
           error);
  MPI_Finalize();
  return error <= kTolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
