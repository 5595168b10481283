/* h5warp's C interface. docs/c.md introduces it.
 *
 * It needs no other library's header: an HDF5 id is an int64_t, and a CUDA stream a pointer. It calls the
 * HDF5 that its caller is linked to, and takes no lock of its own, so the functions that take or hold an id may
 * run only where a call to HDF5 may. Axes are in HDF5's order, slowest first.
 *
 * Later versions add functions and enum values, and change none. A struct keeps its size and layout, so what needs
 * another field comes with a new struct and function. */
#ifndef H5WARP_H
#define H5WARP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __APPLE__
#pragma GCC visibility push(default)
#endif

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */

/* This header's version, as 10000 * major + 100 * minor + patch. */
#define H5WARP_VERSION 20000

/* The same for the library that is running, which may be later. */
uint32_t h5warp_version(void);

enum { H5WARP_FILTER_ID = 43217, H5WARP_HOST = -1 };

/* Any status but H5WARP_OK is a failure, also one that a later version adds. */
typedef enum h5warp_status {
  H5WARP_OK = 0,
  H5WARP_INVALID = 1,       /* A bad argument or setting. */
  H5WARP_DAMAGED = 2,       /* A chunk failed its checks, or has a later format version. */
  H5WARP_IO_FAILED = 3,     /* HDF5 or the system failed. */
  H5WARP_GPU_FAILED = 4,    /* No GPU works, or its memory is exhausted. */
  H5WARP_OUT_OF_MEMORY = 5, /* The host's. */
  H5WARP_TOO_SMALL = 6,     /* A buffer of the caller's. The call says what it needs. */
} h5warp_status;

/* The cause of this thread's last failure. It lasts until the next. */
const char* h5warp_message(void);

/* Settings: the filter's parameters. They are checked where they are used. */

typedef struct h5warp_settings {
  uint32_t count;
  uint32_t words[7];
} h5warp_settings;

h5warp_settings h5warp_lossless(void);
h5warp_settings h5warp_tolerance(double absolute_error);
h5warp_settings h5warp_keepbits(uint32_t mantissa_bits);
h5warp_settings h5warp_zfp_rate(double bits);
h5warp_settings h5warp_zfp_precision(uint32_t planes);
h5warp_settings h5warp_zfp_accuracy(double absolute_error);
h5warp_settings h5warp_zfp_expert(uint32_t minbits, uint32_t maxbits, uint32_t maxprec, int32_t minexp);
h5warp_settings h5warp_zfp_reversible(void);
/* Each returns lossy settings that keep one more value exact, or that change integers too. */
h5warp_settings h5warp_keeping(h5warp_settings settings, double value);
h5warp_settings h5warp_with_integers(h5warp_settings settings);
/* The same values in fewer bytes, and slower. Not for zfp's settings. Release 1.0 cannot read such data. */
h5warp_settings h5warp_compact(h5warp_settings settings);

/* Makes H5Dread and H5Dwrite work without HDF5_PLUGIN_PATH. h5warp_set_filter and h5warp_open do it too. */
h5warp_status h5warp_register(void);

/* Adds the filter to a dataset creation property list, which must be chunked. */
h5warp_status h5warp_set_filter(int64_t properties, h5warp_settings settings);

/* Arrays: a dataset, or its chunks in memory. */

typedef struct h5warp_array h5warp_array;

typedef struct h5warp_buffer {
  void* data;
  const int64_t* strides; /* In bytes, for each axis; NULL for C order. */
  int device;             /* H5WARP_HOST, or the CUDA device that has `data`. Zero is the first GPU. */
  void* stream;           /* A cudaStream_t of that device; NULL for the default one. Unused with H5WARP_HOST. */
} h5warp_buffer;

/* Any dataset of fixed-size elements will do. Values are read as `memory_type`. The array keeps the dataset open,
 * and for a file that is open read-only it keeps the list of chunks. */
h5warp_status h5warp_open(int64_t dataset, int64_t memory_type, h5warp_array** array);

/* Copies the chunks to H5WARP_HOST or a device, and verifies them. h5warp's and H5Z-ZFP's stay compressed, and other
 * filters' only on a device that decodes them. The copy needs no HDF5. */
h5warp_status h5warp_load(const h5warp_array* array, int device, h5warp_array** resident);

/* Takes NULL too. */
void h5warp_close(h5warp_array* array);

/* Reads `count` elements along each axis, `step` apart from `start` on. A NULL `start` is zeros, and a NULL
 * `step` ones. It waits for the buffer's stream, and returns when the values are in place. From a device to itself
 * it only queues the work on that stream, unless the chunks are another filter's and still compressed. No call can be
 * captured in a CUDA graph. */
h5warp_status h5warp_read(const h5warp_array* array, const uint64_t* start, const uint64_t* step,
                          const uint64_t* count, h5warp_buffer to);

/* The same for `boxes` boxes of one shape. `corners` has a position along each axis for each. The buffer has one
 * more axis, ahead of the others. */
h5warp_status h5warp_gather(const h5warp_array* array, size_t boxes, const uint64_t* corners,
                            const uint64_t* shape, h5warp_buffer to);

/* A selection of an array, as for h5warp_read, and where its values go. */
typedef struct h5warp_part {
  const h5warp_array* array;
  const uint64_t* start;
  const uint64_t* step;
  const uint64_t* count;
  const uint64_t* indices; /* NULL, or the positions along `axis`, in any order and with repeats. */
  uint32_t axis;
  h5warp_buffer to;
} h5warp_part;

/* Reads them all together, which is far faster than one by one if they are small. The arrays may differ in file,
 * type and filter. The buffers must not overlap, and are all on H5WARP_HOST or all on one device and stream. */
h5warp_status h5warp_read_many(size_t count, const h5warp_part* parts);

/* Writes a hyperslab, as h5warp_read takes one, to a dataset whose file is open for writing, encoding where the values are. It
 * waits for the buffer's stream, and returns when HDF5 has the chunks. After a failure some are new and some old.
 * Under MPI, every rank must call it for a dataset that has filters. */
h5warp_status h5warp_write(const h5warp_array* array, const uint64_t* start, const uint64_t* step,
                           const uint64_t* count, h5warp_buffer from);

/* Copies a resident array's chunks to a dataset of the same type, chunk shape, settings and fill value, without
 * encoding them again. From `start` on, which may be NULL for zeros, they must be whole chunks of the dataset. */
h5warp_status h5warp_store(const h5warp_array* array, const uint64_t* start, const h5warp_array* resident);

/* Chunks, with no HDF5 at all. Their bytes are those that the filter stores. */

typedef enum h5warp_type {
  H5WARP_INT8 = 0,
  H5WARP_INT16 = 1,
  H5WARP_INT32 = 2,
  H5WARP_INT64 = 3,
  H5WARP_UINT8 = 4,
  H5WARP_UINT16 = 5,
  H5WARP_UINT32 = 6,
  H5WARP_UINT64 = 7,
  H5WARP_FLOAT16 = 8,
  H5WARP_BFLOAT16 = 9,
  H5WARP_FLOAT32 = 10,
  H5WARP_FLOAT64 = 11,
  H5WARP_COMPLEX64 = 12,
  H5WARP_COMPLEX128 = 13,
} h5warp_type;

typedef struct h5warp_format {
  h5warp_settings settings;
  h5warp_type type;
  uint32_t rank;
  const uint64_t* shape;
  const void* fill; /* One element, or NULL. */
} h5warp_format;

/* The most bytes that a chunk takes: for any values, and in zfp's modes for those that need no special care.
 * Either pointer may be NULL. */
h5warp_status h5warp_max_size(const h5warp_format* format, size_t* any, size_t* ordinary);

/* Encodes whole chunks in C order, in host memory. `sizes` gives each buffer's capacity, and gets its chunk's
 * size. If one is too small the status is H5WARP_TOO_SMALL, and `sizes` has what each needs. */
h5warp_status h5warp_encode(const h5warp_format* format, size_t count, const void* const* values,
                            void* const* chunks, size_t* sizes);

typedef struct h5warp_request {
  const void* chunk;
  size_t size;
  const uint64_t* begin; /* A box within the chunk; NULL for its start and its end. */
  const uint64_t* end;
  void* data;
  const int64_t* strides; /* NULL for the box in C order. */
} h5warp_request;

/* Chunks and destinations are each all on H5WARP_HOST or all on one device, whose work follows that on `stream`.
 * It returns when they are decoded and verified. */
h5warp_status h5warp_decode(const h5warp_format* format, size_t count, const h5warp_request* requests,
                            int chunk_device, int data_device, void* stream);

/* The caller's memory for h5warp_compress, where the values are and aligned to 16 bytes. What is NULL is allocated.
 * With both, nothing is allocated on a device, except for compact settings. The host needs no scratch, but allocates
 * its own. The two buffers and the values must not overlap. */
typedef struct h5warp_budget {
  void* out; /* It must outlast the array, and the reads of it that are still queued. */
  size_t out_size;
  void* scratch;
  size_t scratch_size;
  size_t needed; /* After H5WARP_TOO_SMALL: the size for the buffer that the message names. */
} h5warp_budget;

/* The sizes for an array of `dims` in chunks of the format: of `out` as h5warp_max_size has them, and of a device's
 * scratch. Less scratch is slower. Any pointer may be NULL. */
h5warp_status h5warp_budget_sizes(const h5warp_format* format, const uint64_t* dims, size_t* any, size_t* ordinary,
                                  size_t* scratch);

/* Makes a resident array where the values are. It follows the work on their stream, and returns when they are encoded.
 * `budget` may be NULL. */
h5warp_status h5warp_compress(const h5warp_format* format, const uint64_t* dims, h5warp_buffer values,
                              h5warp_budget* budget, h5warp_array** resident);

/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */

#ifdef __APPLE__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
