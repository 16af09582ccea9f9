// A mock of HIP's runtime. Work waits in its stream until something needs it, so a missing wait gives a wrong result.
#include <hip/hip_runtime_api.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <ucontext.h>
#include <utility>
#include <vector>

using Clock = std::chrono::steady_clock;
std::string scratch_file();

struct Queue { std::deque<std::function<void()>> work; size_t queued = 0, done = 0; };
struct ihipStream_t { int device; std::shared_ptr<Queue> queue = std::make_shared<Queue>(); };
struct ihipEvent_t {
    bool is_timed;
    std::shared_ptr<Queue> queue;
    size_t place;
    std::shared_ptr<Clock::time_point> time = std::make_shared<Clock::time_point>();
};
struct Lane { unsigned block, blocks, thread, threads; void (*barrier)(); };
struct ihipModule_t { int device; void* library; };
struct Range { size_t bytes; int device; };

constexpr size_t MEMORY = size_t{4} << 30;
constexpr int HOST = -1, MOST_THREADS = 1024;
const struct { const char* architecture; int wavefront; } DEVICES[] = {{"gfx90a:sramecc+:xnack-", 64}, {"gfx1100", 32}};

static std::mutex everything;
// Never destroyed, since other threads may outlive the exit handlers.
static auto& ranges = *new std::map<char*, Range>;
static size_t allocated[2];
static thread_local int current;

#define LOCKED std::lock_guard lock(everything)
#define REQUIRE(condition) if (!(condition)) return fprintf(stderr, "%s: not %s\n", __func__, #condition), hipErrorInvalidValue

static bool is_within(const void* address, size_t bytes, int device) {
    auto range = ranges.upper_bound((char*)address);
    if (range-- == ranges.begin()) return false;
    return range->second.device == device && (char*)address + bytes <= range->first + range->second.bytes;
}

static hipError_t enqueue(hipStream_t stream, std::function<void()> work) {
    REQUIRE(stream->device == current);
    stream->queue->work.push_back(std::move(work));
    stream->queue->queued++;
    return hipSuccess;
}

static hipError_t run_until(Queue& queue, size_t place) {
    for (; queue.done < place; queue.done++, queue.work.pop_front()) queue.work.front()();
    return hipSuccess;
}

// Devices.

hipError_t hipInit(unsigned) { return hipSuccess; }
hipError_t hipRuntimeGetVersion(int* version) { return *version = 60000000, hipSuccess; }
hipError_t hipDrvGetErrorString(hipError_t, const char** text) { return *text = "refused by the mock", hipSuccess; }
hipError_t hipGetDeviceCount(int* count) { return *count = 2, hipSuccess; }
hipError_t hipDeviceGet(int* device, int ordinal) { return *device = ordinal, hipSuccess; }
hipError_t hipGetDevice(int* device) { return *device = current, hipSuccess; }
hipError_t hipSetDevice(int device) { return current = device, hipSuccess; }
hipError_t hipDeviceGetName(char* name, int len, int device) { return snprintf(name, len, "mock %d", device), hipSuccess; }
hipError_t hipDeviceTotalMem(size_t* bytes, int) { return *bytes = MEMORY, hipSuccess; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    *properties = {};
    return strcpy(properties->gcnArchName, DEVICES[device].architecture), hipSuccess;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
    switch (attribute) {
        case hipDeviceAttributeWarpSize: return *value = DEVICES[device].wavefront, hipSuccess;
        case hipDeviceAttributeMultiprocessorCount: return *value = 2, hipSuccess;
        case hipDeviceAttributeMaxThreadsPerMultiProcessor: return *value = 2048, hipSuccess;
        case hipDeviceAttributeCooperativeLaunch: return *value = 0, hipSuccess;
        default: return hipErrorInvalidValue;
    }
}

// Memory.

static hipError_t allocate(void** memory, size_t bytes, int device) {
    LOCKED;
    if (bytes > MEMORY - (device == HOST ? 0 : allocated[device]) || posix_memalign(memory, 256, bytes)) return hipErrorOutOfMemory;
    if (device != HOST) allocated[device] += bytes;
    return ranges[(char*)*memory] = {bytes, device}, hipSuccess;
}

static hipError_t forget(void* memory, int device) {
    LOCKED;
    auto range = ranges.find((char*)memory);
    REQUIRE(range != ranges.end() && range->second.device == device);
    if (device != HOST) allocated[device] -= range->second.bytes;
    return ranges.erase(range), hipSuccess;
}

static hipError_t release(void* memory, int device) { return forget(memory, device) ? hipErrorInvalidValue : (free(memory), hipSuccess); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) { LOCKED; return *free = (*total = MEMORY) - allocated[current], hipSuccess; }
hipError_t hipMalloc(void** memory, size_t bytes) { return allocate(memory, bytes, current); }
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned) { return allocate(memory, bytes, HOST); }
hipError_t hipFree(void* memory) { return release(memory, current); }
hipError_t hipHostFree(void* memory) { return release(memory, HOST); }
hipError_t hipHostUnregister(void* memory) { return forget(memory, HOST); }

hipError_t hipHostRegister(void* memory, size_t bytes, unsigned) {
    LOCKED;
    REQUIRE(bytes > 0);
    if (is_within(memory, 1, HOST)) return hipErrorHostMemoryAlreadyRegistered;
    return ranges[(char*)memory] = {bytes, HOST}, hipSuccess;
}

static hipError_t copy(void* to, int to_device, void* from, int from_device, size_t bytes, hipStream_t stream) {
    REQUIRE(is_within(to, bytes, to_device) && is_within(from, bytes, from_device));
    return enqueue(stream, [=] {
        if (!is_within(to, bytes, to_device) || !is_within(from, bytes, from_device)) abort();
        memcpy(to, from, bytes);
    });
}

hipError_t hipMemcpyHtoDAsync(void* to, void* from, size_t bytes, hipStream_t stream) {
    LOCKED;
    if (is_within(from, 1, HOST)) return copy(to, current, from, HOST, bytes, stream);
    REQUIRE(is_within(to, bytes, current));
    return enqueue(stream, [to, staged = std::string((char*)from, bytes)] { staged.copy((char*)to, -1); });
}
hipError_t hipMemcpyDtoHAsync(void* to, void* from, size_t bytes, hipStream_t stream) { LOCKED; return copy(to, HOST, from, current, bytes, stream); }
hipError_t hipMemcpyDtoDAsync(void* to, void* from, size_t bytes, hipStream_t stream) { LOCKED; return copy(to, current, from, current, bytes, stream); }

hipError_t hipMemsetD32Async(void* to, int value, size_t words, hipStream_t stream) {
    LOCKED;
    REQUIRE(is_within(to, 4 * words, current));
    return enqueue(stream, [=] { std::fill_n((int*)to, words, value); });
}

// Streams and events.

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned, int) { return *stream = new ihipStream_t{current}, hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t stream) { LOCKED; return run_until(*stream->queue, stream->queue->queued); }
hipError_t hipStreamDestroy(hipStream_t stream) { return (void)hipStreamSynchronize(stream), delete stream, hipSuccess; }
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) { return *event = new ihipEvent_t{!(flags & hipEventDisableTiming)}, hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t event) { LOCKED; return run_until(*event->queue, event->place); }
hipError_t hipEventDestroy(hipEvent_t event) { return delete event, hipSuccess; }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    LOCKED;
    event->queue = stream->queue;
    event->place = stream->queue->queued + 1;
    return enqueue(stream, [time = event->time] { *time = Clock::now(); });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
    LOCKED;
    return enqueue(stream, [event = *event] { (void)run_until(*event.queue, event.place); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
    LOCKED;
    for (auto event : {start, end}) REQUIRE(event->is_timed && event->queue->done >= event->place);
    return *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count(), hipSuccess;
}

// Kernels.

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    std::string file = scratch_file();
    std::ofstream(file).write((const char*)image + sizeof(size_t), *(const size_t*)image);
    void* library = dlopen(file.c_str(), RTLD_NOW);
    REQUIRE(library);
    return *module = new ihipModule_t{current, library}, hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) { return dlclose(module->library), delete module, hipSuccess; }

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    REQUIRE(dlsym(module->library, name));
    return *function = (hipFunction_t)module, hipSuccess;
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t) {
    return *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? MOST_THREADS : 32, hipSuccess;
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t, int, size_t) { return *blocks = 4, hipSuccess; }

// Each thread of a block has a stack of its own, and runs until its next barrier. Switching by `swapcontext` would
// cost a system call, so it only starts them.
static struct { void* place[5]; bool is_busy; char stack[256 << 10]; } threads[MOST_THREADS];
static void* scheduler[5];
static const std::function<void()>* body;

[[gnu::noinline]] static void jump(void** to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] static void switch_to(void** from, void** to) { if (!__builtin_setjmp(from)) jump(to); }
static Lane lane = {0, 0, 0, 0, [] { switch_to(threads[lane.thread].place, scheduler); }};

static void serve() {
    for (;;) lane.barrier(), (*body)(), threads[lane.thread].is_busy = false;
}

static void start_thread() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {threads[lane.thread].stack, 0, sizeof threads->stack};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void run_block() {
    for (lane.thread = 0; lane.thread < lane.threads; threads[lane.thread++].is_busy = true)
        if (!threads[lane.thread].place[1]) start_thread();
    for (bool is_running = true; std::exchange(is_running, false);)
        for (lane.thread = lane.threads; lane.thread--;)
            if (threads[lane.thread].is_busy) is_running = true, switch_to(scheduler, threads[lane.thread].place);
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned width,
                                 unsigned block_y, unsigned block_z, unsigned, hipStream_t stream, void** arguments, void**) {
    LOCKED;
    auto [device, library] = *(hipModule_t)function;
    REQUIRE(device == current && blocks > 0 && width > 0 && width <= MOST_THREADS);
    REQUIRE(grid_y * grid_z * block_y * block_z == 1 && uint64_t{blocks} * width <= UINT32_MAX);
    std::vector<std::string> copies;
    for (auto size = ((const unsigned* (*)())dlsym(library, "argument_sizes"))(); *size; size++)
        copies.emplace_back((char*)*arguments++, *size);
    auto run = (void (*)(const Lane*, void**))dlsym(library, "run");
    return enqueue(stream, [=]() mutable {
        std::vector<void*> pointers;
        for (auto& copy : copies) pointers.push_back(copy.data());
        std::function<void()> thread = [&] { run(&lane, pointers.data()); };
        body = &thread, lane.blocks = blocks, lane.threads = width;
        for (lane.block = blocks; lane.block--;) run_block();
    });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, hipStream_t, void**) {
    return hipErrorNotSupported;
}
