// A mock of hipRTC. A binary is its length, and then a shared library that the host's compiler made.
#include <hip/hiprtc.h>

#include <atomic>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <unistd.h>

struct _hiprtcProgram { std::string source, log, binary; };

std::string scratch_file() {
    static std::atomic<int> count;
    return getenv("ROCM_PATH") + ("/" + std::to_string(getpid()) + "-" + std::to_string(count++));
}

static std::string take_file(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    unlink(path.c_str());
    return text.str();
}

static hiprtcResult compile(hiprtcProgram program, int count, const char** options) {
    std::string file = scratch_file(), &source = program->source;
    size_t end = source.find("(\n", source.rfind("\nENTRY ")), start = source.rfind(' ', end);
    std::ofstream(file + ".cpp") << source << "EXPORT(" << source.substr(start, end - start) << ")";
    // Only the caller's option keeps this compiler from fusing, too. A conversion out of range stops the test.
    std::string command = "c++ -std=c++17 -O1 -fexpensive-optimizations -march=native -w -shared -fPIC -fno-gnu-unique"
                          " -fsanitize=float-cast-overflow -fsanitize-undefined-trap-on-error"
                          " -include \"$ROCM_PATH/lib/device.h\"";
    for (int at = 0; at < count; at++)
        if (!strncmp(options[at], "-ffp-contract", 13)) command += std::string(" ") + options[at];
    int status = system((command + " '" + file + ".cpp' -o '" + file + "' 2> '" + file + ".log'").c_str());
    unlink((file + ".cpp").c_str());
    program->log = take_file(file + ".log");
    std::string library = take_file(file);
    size_t bytes = library.size();
    program->binary = std::string((char*)&bytes, sizeof bytes) + library;
    return status ? HIPRTC_ERROR_COMPILATION : HIPRTC_SUCCESS;
}

// Tests open their devices again and again.
hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char** options) {
    static std::mutex mutex;
    static std::map<std::string, std::string> binaries;
    std::lock_guard lock(mutex);
    auto& known = binaries[program->source];
    if (!known.empty()) return program->binary = known, HIPRTC_SUCCESS;
    hiprtcResult result = compile(program, count, options);
    if (result == HIPRTC_SUCCESS) known = program->binary;
    return result;
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int, const char**, const char**) {
    return *program = new _hiprtcProgram{source}, HIPRTC_SUCCESS;
}
hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) { return delete *program, HIPRTC_SUCCESS; }
hiprtcResult hiprtcVersion(int* major, int* minor) { return *major = *minor = 0, HIPRTC_SUCCESS; }
const char* hiprtcGetErrorString(hiprtcResult) { return "the mock cannot compile"; }
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* bytes) { return *bytes = program->log.size(), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) { return program->log.copy(log, -1), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* bytes) { return *bytes = program->binary.size(), HIPRTC_SUCCESS; }
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) { return program->binary.copy(code, -1), HIPRTC_SUCCESS; }
