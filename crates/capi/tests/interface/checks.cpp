// Calls every function, rightly and wrongly, beside a simulated `frame`. Its arguments are the command's
// checksums for all steps and for `tpc`, and the version.

#include <driftline.h>

#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

// The layouts of Arrow's C interfaces.
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    ArrowSchema **children, *dictionary;
    void (*release)(ArrowSchema *), *private_data;
};
struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    ArrowArray **children, *dictionary;
    void (*release)(ArrowArray *), *private_data;
};
struct ArrowArrayStream {
    int (*get_schema)(ArrowArrayStream *, ArrowSchema *);
    int (*get_next)(ArrowArrayStream *, ArrowArray *);
    const char *(*get_last_error)(ArrowArrayStream *);
    void (*release)(ArrowArrayStream *), *private_data;
};

void require(bool holds, int line) {
    if (holds) return;
    std::fprintf(stderr, "checks.cpp:%d failed; the last error: %s\n", line, driftline_last_error());
    std::exit(1);
}
#define REQUIRE(condition) require(condition, __LINE__)
#define OK(call) REQUIRE(driftline_##call == DRIFTLINE_OK)
#define FAILS(call, code, words) \
    REQUIRE(driftline_##call == DRIFTLINE_ERROR_##code && std::strstr(driftline_last_error(), words))

std::string checksum_of(driftline_engine *engine, driftline_frame *frame, const char *steps) {
    driftline_results *results;
    const char *text;
    OK(reconstruct(engine, frame, steps, &results));
    OK(results_checksum(results, &text));
    std::string checksum = text;
    OK(results_free(results));
    return checksum;
}

// Frees the tables.
std::string checksum_of(driftline_engine *engine, driftline_tables *tables) {
    driftline_frame *frame;
    OK(frame_from_tables(engine, tables, &frame));
    OK(tables_free(tables));
    std::string checksum = checksum_of(engine, frame, "");
    OK(frame_free(frame));
    return checksum;
}

void tables_come_back_in_every_form(driftline_engine *engine, driftline_results *results, const char *checksum) {
    const char *table = "tpc_clusters", *name;
    driftline_tables *tables;
    ArrowArrayStream stream;
    OK(tables_new(&tables));
    OK(results_stream(results, table, &stream));
    OK(tables_add_stream(tables, table, &stream));
    FAILS(tables_add_stream(tables, table, &stream), ARGUMENT, "released");
    OK(results_stream(results, "vertices", &stream));
    FAILS(tables_add_stream(tables, table, &stream), ARGUMENT, "other columns");
    FAILS(tables_add_column(tables, table, "x", DRIFTLINE_INT8, nullptr, 0, 0), ARGUMENT, "Arrow data");
    REQUIRE(checksum_of(engine, tables) == checksum);

    // Two slices of one batch.
    ArrowSchema schema;
    ArrowArray array;
    OK(tables_new(&tables));
    for (int part = 0; part < 3; part++) {
        OK(results_stream(results, table, &stream));
        REQUIRE(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &array) == 0);
        stream.release(&stream);
        array.offset = part == 0 ? 0 : 100;
        array.length = part == 0 ? 100 : array.length - 100;
        if (part < 2) OK(tables_add_array(tables, table, &array, &schema));
        else FAILS(tables_add_array(tables, table, &array, schema.children[0]), ARGUMENT, "no record batch");
        FAILS(tables_add_array(tables, table, &array, &schema), ARGUMENT, "released");
        schema.release(&schema);
    }
    REQUIRE(checksum_of(engine, tables) == checksum);

    // Packed structs, in which no value is aligned.
    size_t rows, stride = 1 + 16 * 8;
    driftline_type type;
    OK(results_rows(results, table, &rows));
    std::vector<char> structs(rows * stride);
    OK(tables_new(&tables));
    for (size_t i = 0; OK(results_column(results, table, i, &name, &type)), name; i++) {
        OK(results_copy(results, table, name, type, &structs[1 + 8 * i], rows, stride, nullptr));
        OK(tables_add_column(tables, table, name, type, &structs[1 + 8 * i], rows, stride));
    }
    REQUIRE(checksum_of(engine, tables) == checksum);
}

void no_value_changes_unseen(driftline_results *results) {
    size_t rows, columns = 0;
    const char *table, *name;
    driftline_type type;
    for (size_t i = 0; OK(results_table(results, i, &table)), table; i++) {
        OK(results_rows(results, table, &rows));
        std::vector<double> values(rows);
        std::vector<uint8_t> valid(rows);
        for (size_t k = 0; OK(results_column(results, table, k, &name, &type)), name; k++, columns++)
            OK(results_copy(results, table, name, DRIFTLINE_FLOAT64, values.data(), rows, 0, valid.data()));
    }
    REQUIRE(columns > 100);

    size_t tpc_tracks, known = 0;
    OK(results_rows(results, "tracks", &rows));
    OK(results_rows(results, "tpc_tracks", &tpc_tracks));
    std::vector<int16_t> ids(rows, -5);
    std::vector<uint8_t> valid(rows);
    auto driftline_copy = [&](const char *column, size_t room, uint8_t *flags) {
        return driftline_results_copy(results, "tracks", column, DRIFTLINE_INT16, ids.data(), room, 0, flags);
    };
    FAILS(copy("tpc_track_id", rows, nullptr), ARGUMENT, "it has nulls");
    FAILS(copy("tpc_track_id", rows - 1, valid.data()), ARGUMENT, "room for");
    FAILS(copy("phi", rows, valid.data()), ARGUMENT, "cannot hold row 0");
    FAILS(copy("colour", rows, valid.data()), ARGUMENT, "no such column");
    REQUIRE(ids[0] == -5);
    OK(copy("tpc_track_id", rows, valid.data()));
    for (size_t i = 0; i < rows; known += valid[i++]) REQUIRE(ids[i] == (valid[i] ? int(i) : 0));
    REQUIRE(known == tpc_tracks && known < rows);
    FAILS(results_rows(results, "trax", &rows), ARGUMENT, "tpc_tracks");
}

void bad_tables_are_named(driftline_engine *engine) {
    driftline_tables *tables;
    driftline_frame *frame;
    driftline_results *results;
    float x[] = {90, 91}, z[] = {1, NAN};
    auto driftline_add = [&](const char *name, driftline_type type, const void *data, size_t rows, size_t stride) {
        return driftline_tables_add_column(tables, "tpc_points", name, type, data, rows, stride);
    };
    OK(tables_new(&tables));
    FAILS(frame_from_tables(engine, tables, &frame), DATA, "no table");
    OK(add("x", DRIFTLINE_FLOAT32, x, 2, 0));
    FAILS(add("x", DRIFTLINE_FLOAT32, x, 2, 0), ARGUMENT, "already");
    FAILS(add("y", DRIFTLINE_FLOAT32, x, 1, 0), ARGUMENT, "`y` has 1 rows, but `x` has 2");
    FAILS(add("y", DRIFTLINE_FLOAT32, x, 2, 1), ARGUMENT, "stride");
    FAILS(add("y", DRIFTLINE_FLOAT32, x, size_t(-1), 0), ARGUMENT, "no memory");
    FAILS(add("y", DRIFTLINE_FLOAT32, nullptr, 2, 0), ARGUMENT, "`data` is NULL");
    FAILS(add("y", 77, x, 2, 0), ARGUMENT, "77 is no driftline_type");
    FAILS(add("\xff", DRIFTLINE_FLOAT32, x, 2, 0), ARGUMENT, "UTF-8");
    OK(add("y", DRIFTLINE_FLOAT32, x, 2, 0));
    OK(add("z", DRIFTLINE_FLOAT32, z, 2, 0));
    FAILS(frame_from_tables(engine, tables, &frame), DATA, "row 1, column `z`");
    REQUIRE(!frame);
    z[1] = 2;
    OK(frame_from_tables(engine, tables, &frame));
    FAILS(reconstruct(engine, frame, "its", &results), STEP, "its_hits");
    FAILS(reconstruct(engine, frame, "tpc,tcp", &results), ARGUMENT, "`tcp` is no step");
    OK(frame_free(frame));
    OK(tables_free(tables));

    OK(tables_new(&tables));
    for (const char *name : {"x", "y", "z"}) OK(add(name, DRIFTLINE_FLOAT32, nullptr, 0, 0));
    REQUIRE(checksum_of(engine, tables).size() == 32);
}

void other_engines_are_made_or_refused(driftline_frame *foreign, const char *checksum) {
    driftline_options *options;
    driftline_engine *engine;
    driftline_frame *frame;
    driftline_results *results;
    OK(options_new(&options));
    FAILS(engine_new(options, &engine), ARGUMENT, "neither a detector nor a frame");
    FAILS(options_backend(options, "abacus"), ARGUMENT, "abacus");
    FAILS(options_threads(options, 5000), ARGUMENT, "1024");
    OK(options_detector(options, "alise"));
    FAILS(engine_new(options, &engine), SETTINGS, "alise");
    OK(options_detector(options, "alice"));
    OK(options_backend(options, "cuda:999"));
    FAILS(engine_new(options, &engine), DEVICE, "cuda");

    const char *warning;
    OK(options_backend(options, "cuda:999,cpu"));
    std::ifstream file("written/settings.toml");
    OK(options_detector_text(options, std::string(std::istreambuf_iterator<char>(file), {}).c_str()));
    OK(engine_new(options, &engine));
    FAILS(reconstruct(engine, foreign, nullptr, &results), ARGUMENT, "another engine");
    OK(frame_from_path(engine, "frame", &frame));
    REQUIRE(checksum_of(engine, frame, nullptr) == checksum);
    OK(reconstruct(engine, frame, "clusters", &results));
    OK(results_warning(results, 0, &warning));
    REQUIRE(warning && std::strstr(warning, "cuda"));
    OK(results_free(results)), OK(frame_free(frame)), OK(engine_free(engine));

    OK(options_detector(options, "star"));
    OK(options_memory_limit(options, 100000));
    OK(engine_new(options, &engine));
    FAILS(frame_from_path(engine, "frame", &frame), SETTINGS, "frame: its conditions");
    FAILS(frame_from_path(engine, "frame.dlc", &frame), SETTINGS, "frame.dlc: its conditions");
    std::filesystem::create_directory("broken");
    std::ofstream("broken/frame.json") << "{";
    FAILS(frame_from_path(engine, "broken", &frame), SETTINGS, "broken/frame.json");
    OK(engine_free(engine));
    OK(options_detector(options, "alice"));
    OK(options_frame(options, "fraem"));
    FAILS(engine_new(options, &engine), DATA, "fraem");
    OK(options_frame(options, "frame"));
    OK(engine_new(options, &engine));
    OK(frame_from_path(engine, "frame", &frame));
    FAILS(reconstruct(engine, frame, "tpc", &results), MEMORY, "memory");
    OK(frame_free(frame)), OK(engine_free(engine));

    FAILS(options_mapping(options, "mapping.toml"), SETTINGS, "mapping.toml");
    std::ofstream("mapping.toml") << "[its_hits]\nsource = 'pixels'\n";
    OK(options_mapping(options, "mapping.toml"));
    OK(engine_new(options, &engine));
    FAILS(frame_from_path(engine, "frame", &frame), DATA, "pixels");
    OK(engine_free(engine));
    OK(options_set(options, "field.bx=1"));
    FAILS(engine_new(options, &engine), SETTINGS, "bx");
    OK(options_free(options));
}

void floating_point_modes_change_nothing(const char *checksum) {
    driftline_options *options;
    driftline_engine *engine;
    driftline_frame *frame;
    std::fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    OK(options_new(&options));
    OK(options_frame(options, "frame"));
    OK(options_backend(options, "cpu"));
    OK(engine_new(options, &engine));
    OK(frame_from_path(engine, "frame", &frame));
    REQUIRE(checksum_of(engine, frame, nullptr) == checksum && std::fegetround() == FE_UPWARD);
    OK(frame_free(frame)), OK(engine_free(engine)), OK(options_free(options));
}

void a_shared_device_reads_registered_pages(driftline_engine *other) {
    driftline_options *options;
    driftline_engine *engine;
    OK(options_new(&options));
    OK(options_frame(options, "frame"));
    FAILS(engine_share(other, options, &engine), ARGUMENT, "need a memory limit");
    OK(options_memory_limit(options, 1 << 30));
    OK(engine_share(other, options, &engine));

    // A dump has a header of 20 bytes, then its pages, and then their counts.
    std::ifstream file("pages/event.0.dump", std::ios::binary);
    std::string dump(std::istreambuf_iterator<char>(file), {});
    size_t offsets[] = {20, 20 + 8192}, sizes[] = {8192, 0};
    while (dump[offsets[1] + sizes[1] + 1] == 64) sizes[1] += 8192;
    driftline_memory *memory;
    driftline_frame *direct, *copied;
    FAILS(memory_register(engine, nullptr, 1, &memory), ARGUMENT, "`address` is NULL");
    OK(memory_register(engine, dump.data(), dump.size(), &memory));
    OK(frame_from_pages(engine, memory, offsets, sizes, 2, nullptr, &direct));
    sizes[1] = SIZE_MAX;
    FAILS(frame_from_pages(engine, memory, offsets, sizes, 2, nullptr, &copied), ARGUMENT, "not all in");
    OK(memory_free(memory));
    OK(frame_from_path(engine, "frame", &copied));
    REQUIRE(checksum_of(engine, direct, "clusters") == checksum_of(engine, copied, "clusters"));
    OK(frame_free(direct)), OK(frame_free(copied)), OK(engine_free(engine)), OK(options_free(options));
}

int main(int, char **arguments) {
    const char *text;
    REQUIRE(driftline_version() == std::string(arguments[3]) && !*driftline_last_error());
    OK(devices(&text));
    REQUIRE(std::strstr(text, "\"cpu\""));

    driftline_options *options;
    driftline_engine *engine;
    driftline_frame *frame;
    driftline_results *results;
    OK(options_new(&options));
    OK(options_frame(options, "frame"));
    OK(options_backend(options, "cpu"));
    OK(options_threads(options, 2));
    OK(engine_new(options, &engine));
    OK(options_free(options));
    FAILS(frame_from_path(engine, "nowhere", &frame), DATA, "nowhere");
    for (const char *file : {"frame/tpc_digits.parquet", "frame.dlc"})
        OK(frame_from_path(engine, file, &frame)), OK(frame_free(frame));
    OK(frame_from_path(engine, "frame", &frame));
    OK(reconstruct(engine, frame, nullptr, &results));
    OK(results_write(results, "written"));

    std::thread threads[] = {
        std::thread([&] { tables_come_back_in_every_form(engine, results, arguments[2]); }),
        std::thread([&] { REQUIRE(checksum_of(engine, frame, "clusters, tpc") == arguments[2]); }),
        std::thread([&] { no_value_changes_unseen(results); }),
        std::thread([&] { floating_point_modes_change_nothing(arguments[1]); }),
        std::thread([&] { a_shared_device_reads_registered_pages(engine); }),
        std::thread([&] { bad_tables_are_named(engine); }),
        std::thread([&] { other_engines_are_made_or_refused(frame, arguments[1]); }),
    };
    for (auto &thread : threads) thread.join();
    REQUIRE(std::strstr(driftline_last_error(), "nowhere"));

    FAILS(options_free(options), ARGUMENT, "was freed");
    FAILS(engine_free(reinterpret_cast<driftline_engine *>(frame)), ARGUMENT, "is no driftline_engine");
    FAILS(reconstruct(engine, frame, nullptr, nullptr), ARGUMENT, "`results` is NULL");
    FAILS(results_summary(nullptr, &text), ARGUMENT, "`results` is NULL");
    OK(frame_free(nullptr)), OK(engine_free(engine)), OK(frame_free(frame));
    OK(results_summary(results, &text));
    REQUIRE(std::strstr(text, arguments[1]));
    OK(results_free(results));
}
