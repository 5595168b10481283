// What test_mpi.py runs on several ranks: mpi_cases CASE FILE. Each case leaves a dataset for it to check,
// in which every written value is its own position in C order.
#include <h5warp.h>
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 1500, kColumns = 1000, kChunkRows = 128 };

static int rank;
static int ranks;
static hid_t dataset;
static h5warp_array* array;
static float positions[kRows][kColumns];
static float found[kRows][kColumns];

static void require(int holds, const char* claim) {
  if (holds) return;
  fputs(claim, stderr);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void check(h5warp_status status) { require(status == H5WARP_OK, h5warp_message()); }

static h5warp_status write_rows(uint64_t first, uint64_t count) {
  const h5warp_buffer from = {.data = count == 0 ? NULL : positions[first % kRows], .device = H5WARP_HOST};
  return h5warp_write(array, (uint64_t[]){first, 0}, NULL, (uint64_t[]){count, kColumns}, from);
}

static void share_writes(hid_t file) {
  H5Fflush(file, H5F_SCOPE_GLOBAL);
  MPI_Barrier(MPI_COMM_WORLD);
}

// The first rank has nothing, the second a few rows of a chunk that it shares, and the third all the rest.
static void write_unevenly(void) {
  const uint64_t bounds[] = {0, 0, 10, kRows};
  check(write_rows(bounds[rank], bounds[rank + 1] - bounds[rank]));
}

// The ranks take the columns in turn, from strided memory.
static void write_interleaved(void) {
  const int64_t strides[] = {sizeof positions[0], ranks * (int64_t)sizeof(float)};
  const h5warp_buffer from = {.data = &positions[0][rank], .strides = strides, .device = H5WARP_HOST};
  const uint64_t count[] = {kRows, (kColumns - rank + ranks - 1) / ranks};
  check(h5warp_write(array, (uint64_t[]){0, rank}, (uint64_t[]){1, ranks}, count, from));
}

static void write_with_one_rank_wrong(hid_t file) {
  const h5warp_status status = write_rows(rank == 1 ? kRows - 1 : 500 * rank, 500);
  require(status == (rank == 1 ? H5WARP_INVALID : H5WARP_OK), "only the wrong rank fails");
  share_writes(file);
  if (rank != 1) return;
  puts(h5warp_message());
  h5warp_array* resident = NULL;
  check(h5warp_load(array, H5WARP_HOST, &resident));
  require(h5warp_store(array, NULL, resident) == H5WARP_INVALID, "storing chunks is refused");
  h5warp_close(resident);
}

// The way of a program that knows only HDF5.
static void write_through_hdf5(void) {
  const hsize_t count[] = {kRows / ranks, kColumns};
  const hid_t space = H5Dget_space(dataset);
  H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank * count[0], 0}, NULL, count, NULL);
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  require(H5Dwrite(dataset, H5T_NATIVE_FLOAT, space, space, transfer, positions) >= 0, "H5Dwrite");
  require(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, transfer, found) >= 0, "H5Dread");
  require(found[kRows - 1][7] == positions[kRows - 1][7], "a collective read gives the values");
}

// One rank alone, so that any collective call inside would hang.
static void read_alone(void) {
  if (rank != ranks - 1) return;
  h5warp_array* own = NULL;
  check(h5warp_open(dataset, H5T_NATIVE_FLOAT, &own));
  check(h5warp_read(own, NULL, NULL, (uint64_t[]){kRows, kColumns},
                    (h5warp_buffer){.data = found, .device = H5WARP_HOST}));
  h5warp_close(own);
  for (int i = 0; i < kRows * kColumns; ++i)
    require(found[i / kColumns][i % kColumns] == (float)i, "a rank reads what the others wrote");
}

static void read_between_writes(hid_t file) {
  check(write_rows(rank, 1));
  check(h5warp_read(array, NULL, NULL, (uint64_t[]){1, kColumns},
                    (h5warp_buffer){.data = found, .device = H5WARP_HOST}));
  write_unevenly();
  share_writes(file);
  read_alone();
}

static void create(hid_t file, const char* name) {
  const hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(properties, 2, (hsize_t[]){kChunkRows, 600});
  H5Pset_fill_value(properties, H5T_NATIVE_FLOAT, &(float){-1});
  if (strcmp(name, "unfiltered") != 0)
    H5Pset_filter(properties, H5WARP_FILTER_ID, H5Z_FLAG_MANDATORY, 0, NULL);
  const hid_t space = H5Screate_simple(2, (hsize_t[]){kRows, kColumns}, NULL);
  const hid_t type = strcmp(name, "converted") == 0 ? H5T_IEEE_F64BE : H5T_NATIVE_FLOAT;
  dataset = H5Dcreate2(file, "data", type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
}

static void write_case(hid_t file, const char* name) {
  create(file, name);
  if (strcmp(name, "plugin") == 0) {
    write_through_hdf5();
    return;
  }
  check(h5warp_open(dataset, H5T_NATIVE_FLOAT, &array));
  if (strcmp(name, "uneven") == 0 || strcmp(name, "converted") == 0) write_unevenly();
  if (strcmp(name, "interleaved") == 0) write_interleaved();
  if (strcmp(name, "wrong") == 0) write_with_one_rank_wrong(file);
  if (strcmp(name, "reread") == 0) read_between_writes(file);
  if (strcmp(name, "unfiltered") == 0 && rank == 1) check(write_rows(0, kRows));
  h5warp_close(array);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  require(argc == 3 && ranks == 3, "usage: mpirun -n 3 mpi_cases CASE FILE");
  for (int i = 0; i < kRows * kColumns; ++i) positions[i / kColumns][i % kColumns] = (float)i;

  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  const int reads = strcmp(argv[1], "read") == 0;
  // As large jobs do. It makes more calls collective.
  H5Pset_all_coll_metadata_ops(access, reads || strcmp(argv[1], "uneven") == 0);
  const hid_t file = reads ? H5Fopen(argv[2], H5F_ACC_RDONLY, access)
                           : H5Fcreate(argv[2], H5F_ACC_TRUNC, H5P_DEFAULT, access);
  if (reads) {
    dataset = H5Dopen2(file, "data", H5P_DEFAULT);
    read_alone();
  } else {
    write_case(file, argv[1]);
  }
  require(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0, "closing");
  MPI_Finalize();
  return EXIT_SUCCESS;
}
