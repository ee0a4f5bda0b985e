// The emulated runtime. It is stricter than the real one: each call needs the right device to be current,
// fresh memory holds NaN, and a device's memory can be touched only while that device is at work.
#include "emulator.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <sys/mman.h>

extern "C" __attribute__((weak, visibility("default"))) void __asan_poison_memory_region(const void *,
                                                                                         size_t);
extern "C" __attribute__((weak, visibility("default"))) void __asan_unpoison_memory_region(const void *,
                                                                                           size_t);

struct EmulatedStream {
    std::deque<std::function<cudaError_t()>> work;
    size_t done = 0;
};

struct EmulatedEvent {
    cudaStream_t stream;
    size_t position;
};

using emulator::current;
using emulator::has_fault;
using emulator::require;

namespace {

constexpr int MOST_CARDS = 8;
constexpr size_t GUARD_BYTES = 1 << 16, DEFAULT_SHARED_BYTES = 48 << 10;

struct Card {
    bool has_context;
    cudaError_t fault; // once a kernel has failed, so does everything else
    size_t used_bytes;
    std::map<char *, size_t> memory;
    std::set<cudaStream_t> streams;
    std::map<const void *, size_t> allowed_shared_bytes; // for each kernel
};

// Never destroyed, as memory may be released while the process exits.
Card *const cards = new Card[MOST_CARDS]();
std::map<void *, size_t> &pinned = *new std::map<void *, size_t>();
size_t pinned_bytes;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
std::recursive_mutex everything;
using Lock = std::lock_guard<std::recursive_mutex>;

long long setting(const char *name, long long otherwise) {
    const char *text = getenv(name);
    return text ? strtoll(text, nullptr, 10) : otherwise;
}

int card_count() {
    return min(int(setting("EMULATED_GPUS", 1)), MOST_CARDS);
}

int capability() {
    return int(setting("EMULATED_CAPABILITY", 90));
}

int shared_limit() {
    return (capability() == 90 ? 227 : capability() == 80 ? 163 : capability() == 75 ? 64 : 99) << 10;
}

size_t free_bytes(const Card &card) {
    size_t total = setting("EMULATED_MEMORY", 4LL << 30),
           taken = setting("EMULATED_TAKEN", 0) + card.used_bytes;
    return total - min(total, taken);
}

void log_event(const char *event, long long ordinal, const char *log = "EMULATED_LOG") {
    const char *path = getenv(log);
    FILE *file = path ? fopen(path, "a") : nullptr;
    if (file)
        require(fprintf(file, "%s %lld\n", event, ordinal) > 0 && fclose(file) == 0, "cannot write the log");
}

// While any thread captures a graph in the global mode, only threads in the relaxed mode may allocate or
// wait.
bool ruins_capture() {
    return has_fault("capture") && capture_mode != cudaStreamCaptureModeRelaxed;
}

int driver_version() {
    return has_fault("driver") ? 0 : int(setting("EMULATED_DRIVER", CUDART_VERSION));
}

Card &current_card() {
    require(current >= 0, "a call was made with no device current");
    return cards[current];
}

void card_protect(const Card &card, int protection) {
    for (auto [memory, bytes] : card.memory)
        require(mprotect(memory, bytes, protection) == 0, "mprotect failed");
}

cudaError_t stream_run(cudaStream_t stream, size_t position) {
    Card &card = current_card();
    require(card.streams.count(stream), "a stream is not one of the current device");
    if (stream->work.empty() || stream->done >= position) return card.fault;
    card_protect(card, PROT_READ | PROT_WRITE);
    for (; !stream->work.empty() && stream->done < position; stream->work.pop_front(), stream->done++)
        if (!card.fault) card.fault = stream->work.front()();
    card_protect(card, PROT_NONE);
    return card.fault;
}

cudaError_t config_check(const void *kernel, const cudaLaunchConfig_t &config) {
    size_t raised = current_card().allowed_shared_bytes[kernel];
    unsigned blocks = config.gridDim.x, threads = config.blockDim.x;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024)
        return cudaErrorInvalidConfiguration;
    if (config.dynamicSmemBytes > (raised ? raised : DEFAULT_SHARED_BYTES)) return cudaErrorInvalidValue;
    return current_card().fault;
}

void require_on_device(const void *memory, size_t bytes) {
    Lock lock(everything);
    auto &blocks = current_card().memory;
    char *first = static_cast<char *>(const_cast<void *>(memory));
    auto after = blocks.upper_bound(first);
    require(after != blocks.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second,
            "a range lies outside the current device's memory");
}

// Work runs only once the host waits for it, so a missing wait shows.
cudaError_t enqueue(cudaStream_t stream, std::function<cudaError_t()> work) {
    Lock lock(everything);
    require(current_card().streams.count(stream), "a stream is not one of the current device");
    stream->work.push_back(std::move(work));
    return current_card().fault;
}

cudaError_t present_fault() {
    Lock lock(everything);
    return current_card().fault;
}

} // namespace

namespace emulator {

thread_local int current = -1;

void require(bool fact, const char *message) {
    if (fact) return;
    (void)fprintf(stderr, "emulated GPU: %s\n", message);
    abort();
}

bool has_fault(const char *name) {
    const char *fault = getenv("EMULATED_FAULT");
    return fault && strcmp(fault, name) == 0;
}

cudaError_t allow_shared_bytes(const void *kernel, int bytes) {
    Lock lock(everything);
    if (bytes > shared_limit()) return cudaErrorInvalidValue;
    current_card().allowed_shared_bytes[kernel] = bytes;
    return current_card().fault;
}

cudaError_t launch(const void *kernel, const cudaLaunchConfig_t &config, bool flush,
                   std::function<void()> body) {
    static long long launches;
    Lock lock(everything);
    if (cudaError_t status = config_check(kernel, config)) return status;
    Job job = {config.gridDim.x, config.blockDim.x, config.dynamicSmemBytes, flush, std::move(body)};
    log_event("launch", current);
    bool fails = ++launches == setting("EMULATED_FAILING_LAUNCH", 0);
    return enqueue(config.stream, [job, fails] {
        if (fails) return cudaErrorIllegalAddress;
        run_job(job);
        return cudaSuccess;
    });
}

} // namespace emulator

const char *cudaGetErrorName(cudaError_t status) {
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "cudaErrorMemoryAllocation";
    case cudaErrorInsufficientDriver:
        return "cudaErrorInsufficientDriver";
    case cudaErrorDevicesUnavailable:
        return "cudaErrorDevicesUnavailable";
    case cudaErrorNoDevice:
        return "cudaErrorNoDevice";
    case cudaErrorIllegalAddress:
        return "cudaErrorIllegalAddress";
    case cudaErrorSystemDriverMismatch:
        return "cudaErrorSystemDriverMismatch";
    case cudaErrorStreamCaptureUnsupported:
        return "cudaErrorStreamCaptureUnsupported";
    default:
        return "cudaErrorInvalidValue, or one like it";
    }
}

const char *cudaGetErrorString(cudaError_t) {
    return "an emulated error";
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = driver_version();
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    std::swap(*mode, capture_mode);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = card_count();
    if (driver_version() / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
    if (has_fault("mismatch")) return cudaErrorSystemDriverMismatch;
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int ordinal) {
    *properties = cudaDeviceProp{
        "Emulated GPU",    {}, size_t(setting("EMULATED_MEMORY", 4LL << 30)), capability() / 10,
        capability() % 10, 16};
    for (int i = 0; i < 16; i++) properties->uuid.bytes[i] = char(0xa0 + 16 * ordinal + i);
    return ordinal < card_count() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int ordinal) {
    *value = shared_limit();
    return ordinal < card_count() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetPCIBusId(char *bus_id, int capacity, int ordinal) {
    return snprintf(bus_id, capacity, "0000:%02X:00.0", 0x40 + ordinal) < capacity ? cudaSuccess
                                                                                   : cudaErrorInvalidValue;
}

cudaError_t cudaSetDevice(int ordinal) {
    Lock lock(everything);
    if (ordinal < 0 || ordinal >= card_count()) return cudaErrorInvalidDevice;
    if (has_fault("busy")) return cudaErrorDevicesUnavailable;
    if (!cards[ordinal].has_context) log_event("context", ordinal);
    cards[ordinal].has_context = true;
    current = ordinal;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *ordinal) {
    *ordinal = max(current, 0);
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
    require(!has_fault("capture"), "waiting for the whole device ruins a capture, in any mode");
    Lock lock(everything);
    for (cudaStream_t stream : current_card().streams) stream_run(stream, SIZE_MAX);
    return current_card().fault;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    Lock lock(everything);
    *free = free_bytes(current_card());
    *total = setting("EMULATED_MEMORY", 4LL << 30);
    return current_card().fault;
}

// Guard pages lie on both sides, and AddressSanitizer watches the rest of the last page.
cudaError_t cudaMalloc(void **memory, size_t bytes) {
    Lock lock(everything);
    Card &card = current_card();
    if (ruins_capture()) return cudaErrorStreamCaptureUnsupported;
    if (card.fault) return card.fault;
    if (bytes > free_bytes(card) || bytes > size_t(setting("EMULATED_LARGEST_BLOCK", INT64_MAX)))
        return cudaErrorMemoryAllocation;
    void *mapping = mmap(nullptr, bytes + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
    char *first = static_cast<char *>(mapping) + GUARD_BYTES;
    require(mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
    memset(first, 0xff, bytes);
    require(mprotect(first, bytes, PROT_NONE) == 0, "mprotect failed");
    if (__asan_poison_memory_region) __asan_poison_memory_region(first + bytes, GUARD_BYTES);
    card.memory[first] = bytes;
    card.used_bytes += bytes;
    log_event("device", card.used_bytes, "EMULATED_MEMORY_LOG");
    *memory = first;
    return cudaSuccess;
}

// The real call may wait for the device, but need not, so this one does not.
cudaError_t cudaFree(void *memory) {
    Lock lock(everything);
    Card &card = current_card();
    require(!ruins_capture(), "freeing memory ruined a capture");
    auto block = card.memory.find(static_cast<char *>(memory));
    require(block != card.memory.end(), "memory was freed that the current device does not hold");
    auto [first, bytes] = *block;
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(first + bytes, GUARD_BYTES);
    require(munmap(first - GUARD_BYTES, bytes + 2 * GUARD_BYTES) == 0, "munmap failed");
    card.memory.erase(block);
    card.used_bytes -= bytes;
    return card.fault;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    if (cudaError_t fault = present_fault()) return fault;
    if (ruins_capture()) return cudaErrorStreamCaptureUnsupported;
    Lock lock(everything);
    // The real call does not fail at a control group's limit: the kernel kills the process.
    require(pinned_bytes + bytes <= size_t(setting("EMULATED_HOST_MEMORY", INT64_MAX)),
            "more was pinned than the host has left");
    if (posix_memalign(memory, 256, bytes) != 0) return cudaErrorMemoryAllocation;
    pinned_bytes += pinned[*memory] = bytes;
    log_event("pinned", pinned_bytes, "EMULATED_MEMORY_LOG");
    memset(*memory, 0xff, bytes);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
    Lock lock(everything);
    pinned_bytes -= pinned.at(memory);
    pinned.erase(memory);
    free(memory);
    return present_fault();
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
    require_on_device(memory, bytes);
    return enqueue(stream, [=] { return memset(memory, value, bytes), cudaSuccess; });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    require_on_device(kind == cudaMemcpyHostToDevice ? to : from, bytes);
    if (kind == cudaMemcpyDeviceToHost) log_event("download", (long long)bytes, "EMULATED_COPY_LOG");
    return enqueue(stream, [=] { return memcpy(to, from, bytes), cudaSuccess; });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    Lock lock(everything);
    if (current_card().fault) return current_card().fault;
    *stream = new EmulatedStream;
    current_card().streams.insert(*stream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    Lock lock(everything);
    cudaError_t status = stream_run(stream, SIZE_MAX);
    current_card().streams.erase(stream);
    delete stream;
    return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new EmulatedEvent{};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    Lock lock(everything);
    *event = {stream, stream->done + stream->work.size()};
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    Lock lock(everything);
    if (ruins_capture()) return cudaErrorStreamCaptureUnsupported;
    return event->stream ? stream_run(event->stream, event->position) : cudaSuccess;
}
