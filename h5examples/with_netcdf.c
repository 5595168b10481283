// Appends compressed records to a netCDF-4 file, and reads them back. It needs only netCDF:
//   cc with_netcdf.c $(pkg-config --cflags --libs netcdf) -lm && HDF5_PLUGIN_PATH=build/plugin ./a.out
#include <math.h>
#include <netcdf.h>
#include <netcdf_filter.h>
#include <stdio.h>
#include <stdlib.h>

enum { kH5warp = 43217, kRecords = 10, kLatitudes = 181, kLongitudes = 360 };

static const char* const kFile = "with_netcdf.nc";
static float record[kLatitudes][kLongitudes];

static void check(int status) {
  if (status == NC_NOERR) return;
  fputs(nc_strerror(status), stderr);
  exit(EXIT_FAILURE);
}

static float temperature(size_t time, int y, int x) {
  return (float)(260 + 40 * sin(y / 57.3) + 3 * sin(0.05 * x + 0.2 * (double)time));
}

static void write_records(void) {
  int file = 0;
  int variable = 0;
  int dimensions[3];
  check(nc_create(kFile, NC_NETCDF4, &file));
  check(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
  check(nc_def_dim(file, "lat", kLatitudes, &dimensions[1]));
  check(nc_def_dim(file, "lon", kLongitudes, &dimensions[2]));
  check(nc_def_var(file, "temperature", NC_FLOAT, 3, dimensions, &variable));
  check(nc_def_var_chunking(file, variable, NC_CHUNKED, (size_t[]){4, kLatitudes, kLongitudes}));
  check(nc_def_var_filter(file, variable, kH5warp, 3, (unsigned[]){1, 1, 3}));  // At most 1 x 10^-3.
  for (size_t time = 0; time < kRecords; ++time) {
    for (int y = 0; y < kLatitudes; ++y) {
      for (int x = 0; x < kLongitudes; ++x) record[y][x] = temperature(time, y, x);
    }
    check(nc_put_vara_float(file, variable, (size_t[]){time, 0, 0}, (size_t[]){1, kLatitudes, kLongitudes},
                            *record));
  }
  check(nc_close(file));
}

int main(void) {
  write_records();

  int file = 0;
  int variable = 0;
  static float decoded[kRecords][kLatitudes][kLongitudes];
  check(nc_open(kFile, NC_NOWRITE, &file));
  check(nc_inq_varid(file, "temperature", &variable));
  check(nc_get_var_float(file, variable, **decoded));
  check(nc_close(file));

  double error = 0;
  for (size_t time = 0; time < kRecords; ++time) {
    for (int y = 0; y < kLatitudes; ++y) {
      for (int x = 0; x < kLongitudes; ++x)
        error = fmax(error, fabsf(decoded[time][y][x] - temperature(time, y, x)));
    }
  }
  printf("largest error %.2g\n", error);
  return error <= 0.001 ? EXIT_SUCCESS : EXIT_FAILURE;
}
