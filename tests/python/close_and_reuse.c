/* Uses the filter, closes HDF5 and uses both again. It then exits with chunks still in HDF5's cache.
 *   close_and_reuse FILE plugin|library|both */
#include <h5warp.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition)

enum { PLANES = 32, SIDE = 128, COUNT = PLANES * SIDE * SIDE, ROUNDS = 3 };

static const hsize_t dims[] = {PLANES, SIDE, SIDE};
static const uint64_t all[] = {PLANES, SIDE, SIDE};
static int values[COUNT];
static int found[COUNT];
static const h5warp_buffer to_found = {.data = found, .device = H5WARP_HOST};

static void require(int holds, const char* condition) {
  if (holds) return;
  fputs(condition, stderr);
  fputs("\n", stderr);
  fputs(h5warp_message(), stderr);
  _Exit(1);
}

static void require_values_found(void) {
  REQUIRE(memcmp(found, values, sizeof values) == 0);
  for (int i = 0; i < COUNT; ++i) found[i] = -1;
}

/* Leaves all open. */
static void write_file(const char* path, int round, int with_plugin) {
  for (int i = 0; i < COUNT; ++i) values[i] = i % 1000 + round;
  const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk(creation, 3, (hsize_t[]){PLANES / 2, SIDE, SIDE});
  H5Pset_chunk_cache(access, 101, 2 * sizeof values, 0);
  REQUIRE(with_plugin ? H5Pset_filter(creation, H5WARP_FILTER_ID, H5Z_FLAG_MANDATORY, 0, NULL) >= 0
                      : h5warp_set_filter(creation, h5warp_lossless()) == H5WARP_OK);
  const hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t dataset = H5Dcreate2(file, "data", H5T_NATIVE_INT, H5Screate_simple(3, dims, NULL), H5P_DEFAULT,
                                   creation, access);
  REQUIRE(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

/* Gives its chunks, in memory. */
static h5warp_array* read_directly(hid_t dataset) {
  h5warp_array* array = NULL;
  h5warp_array* resident = NULL;
  REQUIRE(h5warp_open(dataset, H5T_NATIVE_INT, &array) == H5WARP_OK);
  REQUIRE(h5warp_read(array, NULL, NULL, all, to_found) == H5WARP_OK);
  require_values_found();
  REQUIRE(h5warp_load(array, H5WARP_HOST, &resident) == H5WARP_OK);
  h5warp_close(array);
  return resident;
}

int main(int count, char** arguments) {
  REQUIRE(count == 3);
  const char* path = arguments[1];
  const int with_plugin = strcmp(arguments[2], "library") != 0;
  const int with_library = strcmp(arguments[2], "plugin") != 0;
  for (int round = 0; round < ROUNDS; ++round) {
    write_file(path, round, with_plugin);
    REQUIRE(H5close() >= 0);

    if (!with_plugin) REQUIRE(h5warp_register() == H5WARP_OK);
    const hid_t dataset = H5Dopen2(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT), "data", H5P_DEFAULT);
    REQUIRE(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
    require_values_found();
    h5warp_array* resident = with_library ? read_directly(dataset) : NULL;
    REQUIRE(H5close() >= 0);

    if (resident == NULL) continue;
    REQUIRE(h5warp_read(resident, NULL, NULL, all, to_found) == H5WARP_OK);
    require_values_found();
    h5warp_close(resident);
  }
  write_file(path, ROUNDS, with_plugin);
  return 0;
}
