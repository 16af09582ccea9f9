// Reads TPC digits into a vector of its own, and has Driftline find their tracks.
//
// The file has a header, and the columns sector,row,pad,time,adc in this order.

#include <driftline.h>

#include <cstddef>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Digit {
    int32_t sector, row, pad, time;
    float adc;
};

struct Track {
    float q_over_pt, eta;
    int32_t clusters;
};

void check(driftline_status status) {
    if (status != DRIFTLINE_OK) throw std::runtime_error(driftline_last_error());
}

// Calls a function whose last parameter gives a new handle, and owns that.
template <class T, class Make, class... Arguments>
auto own(driftline_status (*free)(T *), Make make, Arguments... arguments) {
    T *handle;
    check(make(arguments..., &handle));
    return std::unique_ptr<T, decltype(free)>(handle, free);
}

std::vector<Digit> read_digits(const std::string &path) {
    std::ifstream file(path);
    std::string line;
    if (!std::getline(file, line)) throw std::runtime_error(path + ": cannot be read");
    std::vector<Digit> digits;
    while (std::getline(file, line)) {
        Digit d;
        if (std::sscanf(line.c_str(), "%d,%d,%d,%d,%f", &d.sector, &d.row, &d.pad, &d.time, &d.adc) != 5)
            throw std::runtime_error(path + ": this is no digit: " + line);
        digits.push_back(d);
    }
    if (digits.empty()) throw std::runtime_error(path + ": holds no digits");
    return digits;
}

void reconstruct(const char *detector, const std::vector<Digit> &digits) {
    // Once for a run.
    auto options = own(driftline_options_free, driftline_options_new);
    check(driftline_options_detector(options.get(), detector));
    auto engine = own(driftline_engine_free, driftline_engine_new, options.get());

    // For each frame. A column is a member of the first struct, and the size of the struct.
    auto tables = own(driftline_tables_free, driftline_tables_new);
    auto add = [&](const char *name, driftline_type type, const void *first) {
        check(driftline_tables_add_column(tables.get(), "tpc_digits", name, type, first, digits.size(), sizeof(Digit)));
    };
    add("sector", DRIFTLINE_INT32, &digits[0].sector);
    add("row", DRIFTLINE_INT32, &digits[0].row);
    add("pad", DRIFTLINE_INT32, &digits[0].pad);
    add("time", DRIFTLINE_INT32, &digits[0].time);
    add("adc", DRIFTLINE_FLOAT32, &digits[0].adc);
    auto frame = own(driftline_frame_free, driftline_frame_from_tables, engine.get(), tables.get());
    auto results = own(driftline_results_free, driftline_reconstruct, engine.get(), frame.get(), "tpc");

    size_t count;
    check(driftline_results_rows(results.get(), "tpc_tracks", &count));
    std::vector<Track> tracks(count);
    auto copy = [&](const char *name, driftline_type type, void *first) {
        check(driftline_results_copy(results.get(), "tpc_tracks", name, type, first, count, sizeof(Track), nullptr));
    };
    if (count > 0) {
        copy("q_over_pt", DRIFTLINE_FLOAT32, &tracks[0].q_over_pt);
        copy("eta", DRIFTLINE_FLOAT32, &tracks[0].eta);
        copy("clusters", DRIFTLINE_INT32, &tracks[0].clusters);
    }
    for (size_t i = 0; i < count && i < 5; i++)
        std::printf("q/pT %+.3f /GeV, eta %+.3f, %d clusters\n", tracks[i].q_over_pt, tracks[i].eta, tracks[i].clusters);

    const char *text;
    for (size_t i = 0; check(driftline_results_warning(results.get(), i, &text)), text; i++)
        std::fprintf(stderr, "warning: %s\n", text);
    check(driftline_results_checksum(results.get(), &text));
    std::printf("%zu tracks, checksum %s\n", count, text);
}

int main(int count, char **arguments) {
    if (count != 3) {
        std::fprintf(stderr, "usage: reconstruct DETECTOR DIGITS.csv\n");
        return 2;
    }
    try {
        reconstruct(arguments[1], read_digits(arguments[2]));
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
