// The C interface of Driftline. Link with -ldriftline. Generated from crates/capi/src; do not edit.
//
//   options -> engine;  engine + a path or tables -> frame;  engine + frame -> results
//
// Errors. A function returns DRIFTLINE_OK or a code, and driftline_last_error() then names the cause. No
// panic or exception leaves the library. After an error, a new handle is NULL and other outputs are as they were.
//
// Ownership. Each handle that you are given is yours to free, in any order: a frame or results outlive their
// engine. A handle that is NULL, freed or of another kind is refused, never followed. Text is UTF-8 and ends in
// a zero. Text that you pass is copied. Text that you are given belongs to the library.
//
// Threads. Any function may be called from any thread, at the same time, also on one handle. Reconstructions
// on one engine take turns, while other frames load and other results are read. Do not use a handle after
// fork(). Your floating-point modes change no result.
//
// Versions. Later ones only add functions, codes and types. Treat an unknown code as a failure.

#ifndef DRIFTLINE_H
#define DRIFTLINE_H

#include <stddef.h>
#include <stdint.h>

// Of the Arrow C data and stream interfaces. Your Arrow library defines them, if you use them.
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

// Settings made ready on one device. Keep it for many frames.
typedef struct driftline_engine driftline_engine;

// One input, checked and packed for the engine that made it. It can be reconstructed any number of times.
typedef struct driftline_frame driftline_frame;

// Memory of yours that is pinned for a device.
typedef struct driftline_memory driftline_memory;

// A detector, settings and a device, from which engines are made.
typedef struct driftline_options driftline_options;

// The tables and the summary of one reconstruction. Text from it holds until it is freed.
typedef struct driftline_results driftline_results;

// Named tables in memory, such as "tpc_digits" and "its_hits", with the columns that files of those names have.
typedef struct driftline_tables driftline_tables;

// DRIFTLINE_OK or one of DRIFTLINE_ERROR_*.
typedef int32_t driftline_status;

// The type of a plain column's values.
typedef int32_t driftline_type;

// The call did its work.
#define DRIFTLINE_OK 0

// The call itself is wrong: a null pointer, a freed handle, an unknown name or type, too little room.
#define DRIFTLINE_ERROR_ARGUMENT 1

// The detector or a setting is wrong.
#define DRIFTLINE_ERROR_SETTINGS 2

// A table holds bad data, or a file cannot be read or written.
#define DRIFTLINE_ERROR_DATA 3

// The input or the detector does not allow a step that was asked for.
#define DRIFTLINE_ERROR_STEP 4

// No device could be opened, or the one in use failed.
#define DRIFTLINE_ERROR_DEVICE 5

// The device's memory, or its limit, is too small for the frame.
#define DRIFTLINE_ERROR_MEMORY 6

// A stage failed for another reason.
#define DRIFTLINE_ERROR_OTHER 7

// A fault in Driftline. Free the handles that the call was given, and please report it.
#define DRIFTLINE_ERROR_INTERNAL 8

// int8_t
#define DRIFTLINE_INT8 1

// int16_t
#define DRIFTLINE_INT16 2

// int32_t
#define DRIFTLINE_INT32 3

// int64_t
#define DRIFTLINE_INT64 4

// uint8_t, which also holds a column of truth values as 0 and 1
#define DRIFTLINE_UINT8 5

// uint16_t
#define DRIFTLINE_UINT16 6

// uint32_t
#define DRIFTLINE_UINT32 7

// uint64_t
#define DRIFTLINE_UINT64 8

// float
#define DRIFTLINE_FLOAT32 9

// double
#define DRIFTLINE_FLOAT64 10

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.2.0".
const char *driftline_version(void);

// What `driftline devices --json` prints: each device, or why a back end has none. The text holds for ever.
driftline_status driftline_devices(const char **json);

// Appends the rows of a record batch, that is a struct array, to a table. The schema stays yours. The array is
// moved, even if the call fails. It is released, from any thread, at the latest when the tables and all
// frames and results made from them are freed.
driftline_status driftline_tables_add_array(struct driftline_tables *tables,
                                            const char *table,
                                            struct ArrowArray *array,
                                            const struct ArrowSchema *schema);

// The same for all batches of a stream, which is read to its end and released now, even if the call fails.
driftline_status driftline_tables_add_stream(struct driftline_tables *tables,
                                             const char *table,
                                             struct ArrowArrayStream *stream);

// Fills `stream` with a result table, whose fields' metadata hold `unit` and `meaning`. The stream and its
// arrays are yours to release, and outlive the results.
driftline_status driftline_results_stream(const struct driftline_results *results,
                                          const char *table,
                                          struct ArrowArrayStream *stream);

// Checks the settings, and opens the first back end that works. Kernels are compiled when a frame first needs them.
driftline_status driftline_engine_new(const struct driftline_options *options,
                                      struct driftline_engine **engine);

// Makes an engine on the device of `other`, with which it shares context, memory pools and compiled kernels. The
// two can reconstruct at the same time. The options' back end is ignored. Their memory limit must be set, and
// `other` has that much less until the new engine, its frames and its results are freed.
driftline_status driftline_engine_share(const struct driftline_engine *other,
                                        const struct driftline_options *options,
                                        struct driftline_engine **engine);

// Frees an engine. Its device closes with the last of its frames and results.
driftline_status driftline_engine_free(struct driftline_engine *engine);

// Loads any folder or file that the command takes. One whose own conditions, such as a frame.json, would
// change the engine's settings is refused.
driftline_status driftline_frame_from_path(const struct driftline_engine *engine,
                                           const char *path,
                                           struct driftline_frame **frame);

// Loads tables in memory. Their plain columns are read now, and may change or go once this returns.
driftline_status driftline_frame_from_tables(const struct driftline_engine *engine,
                                             const struct driftline_tables *tables,
                                             struct driftline_frame **frame);

// Frees a frame.
driftline_status driftline_frame_free(struct driftline_frame *frame);

// Runs `steps`, such as "tpc,its", and what they need. NULL or "" is all that the frame allows.
driftline_status driftline_reconstruct(const struct driftline_engine *engine,
                                       const struct driftline_frame *frame,
                                       const char *steps,
                                       struct driftline_results **results);

// Pins `bytes` of writable memory, such as a shared segment, for the engine's device. That is slow: do it once.
// Keep the memory until this handle and all frames from it are freed.
driftline_status driftline_memory_register(const struct driftline_engine *engine,
                                           void *address,
                                           size_t bytes,
                                           struct driftline_memory **memory);

// Frees the handle. The memory is unpinned with the last frame from it, and stays yours.
driftline_status driftline_memory_free(struct driftline_memory *memory);

// Loads raw TPC pages without copying them. Each of `count` pieces is `sizes[i]` bytes from `offsets[i]` of the
// memory, laid out as a raw file. Leave those bytes unchanged until the frame is freed. `tables` holds the other
// detectors' data, or is NULL.
driftline_status driftline_frame_from_pages(const struct driftline_engine *engine,
                                            const struct driftline_memory *memory,
                                            const size_t *offsets,
                                            const size_t *sizes,
                                            size_t count,
                                            const struct driftline_tables *tables,
                                            struct driftline_frame **frame);

// Makes options with no detector, the back end "auto", all cores and all free memory.
driftline_status driftline_options_new(struct driftline_options **options);

// Takes a preset, such as "alice", or the path of a detector file.
driftline_status driftline_options_detector(struct driftline_options *options, const char *name);

// Takes the text of a detector file instead.
driftline_status driftline_options_detector_text(struct driftline_options *options, const char *toml);

// Takes the conditions of the frame at `path`, as the command does, and its detector if none is named.
driftline_status driftline_options_frame(struct driftline_options *options, const char *path);

// Adds a setting, such as "field.bz=-0.5", which overrides the detector, the frame and earlier ones.
driftline_status driftline_options_set(struct driftline_options *options, const char *setting);

// Reads a mapping file, for tables with other names and units.
driftline_status driftline_options_mapping(struct driftline_options *options, const char *path);

// Takes the back ends to try in order, such as "cuda:1,cpu".
driftline_status driftline_options_backend(struct driftline_options *options, const char *list);

// Takes the threads for tables, files and the back end "cpu", up to 1024; 0 is one for each core.
driftline_status driftline_options_threads(struct driftline_options *options, uint32_t threads);

// Takes the device memory that may be used; 0 is what is free. It changes no result.
driftline_status driftline_options_memory_limit(struct driftline_options *options, uint64_t bytes);

// Frees options. Like each function that frees, it takes NULL too.
driftline_status driftline_options_free(struct driftline_options *options);

// The checksum of all result tables, in hexadecimal. It is the command's, on every back end.
driftline_status driftline_results_checksum(const struct driftline_results *results, const char **checksum);

// The content of summary.json: counts, warnings, what was dropped, times and the checksum.
driftline_status driftline_results_summary(const struct driftline_results *results, const char **json);

// One of the things to know before trusting the results, counted from 0; NULL after the last.
driftline_status driftline_results_warning(const struct driftline_results *results,
                                           size_t index,
                                           const char **warning);

// The name of a table, counted from 0; NULL after the last.
driftline_status driftline_results_table(const struct driftline_results *results,
                                         size_t index,
                                         const char **name);

// The number of a table's rows.
driftline_status driftline_results_rows(const struct driftline_results *results,
                                        const char *table,
                                        size_t *rows);

// The name and the own type of a table's column, counted from 0; NULL and 0 after the last.
driftline_status driftline_results_column(const struct driftline_results *results,
                                          const char *table,
                                          size_t index,
                                          const char **name,
                                          driftline_type *type);

// Copies a column to `data`, which has room for `rows` values, `stride` bytes apart or with 0 next to each
// other. Any `type` will do that holds each value exactly. `valid` gets one byte a row: 0 where the value is
// null and was written as 0, else 1. It may be NULL only if no value is null.
driftline_status driftline_results_copy(const struct driftline_results *results,
                                        const char *table,
                                        const char *column,
                                        driftline_type type,
                                        void *data,
                                        size_t rows,
                                        size_t stride,
                                        uint8_t *valid);

// Writes what the command would into a folder, whole or not at all.
driftline_status driftline_results_write(const struct driftline_results *results, const char *folder);

// Frees results, and returns their pinned memory to the engine.
driftline_status driftline_results_free(struct driftline_results *results);

// Why the calling thread's last failed call failed; empty if none has. It holds until the next one fails.
const char *driftline_last_error(void);

// Makes an empty set of tables.
driftline_status driftline_tables_new(struct driftline_tables **tables);

// Adds a plain column to a table. Its values start at `data` and lie `stride` bytes apart: the size of the struct
// that they are members of, or 0 if they follow each other. They stay yours, and are not read before
// driftline_frame_from_tables: keep them in place until that has returned.
driftline_status driftline_tables_add_column(struct driftline_tables *tables,
                                             const char *table,
                                             const char *column,
                                             driftline_type type,
                                             const void *data,
                                             size_t rows,
                                             size_t stride);

// Frees tables. Frames that were made from them stay valid.
driftline_status driftline_tables_free(struct driftline_tables *tables);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DRIFTLINE_H */
