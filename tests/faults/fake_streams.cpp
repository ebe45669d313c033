#include <algorithm>
#include <chrono>
#include <utility>

#include "faults/fake_state.hpp"

// The fake's streams, events and captures.
namespace fake {
namespace {

constexpr Status invalid_context = 201;

std::shared_ptr<Stream> new_stream(int gpu, bool is_blocking) {
    return state().streams.emplace_back(std::make_shared<Stream>(Stream{gpu, is_blocking}));
}

const std::shared_ptr<Stream>& null_stream(int gpu) {
    auto& stream = state().null_streams.at(gpu);
    if (!stream) stream = new_stream(gpu, true);
    return stream;
}

/// It aborts on a handle that is gone.
std::shared_ptr<Stream> stream_of(Handle handle) {
    if (pointer(handle) < stream_per_thread) return null_stream(std::max(current_gpu(), 0));
    if (pointer(handle) > stream_per_thread) return state().handles.at(handle);
    static auto& all = *new std::deque<std::shared_ptr<Stream>>;
    static thread_local const std::shared_ptr<Stream>* const own = &all.emplace_back(new_stream(0, true));
    return *own;
}

bool is_null(const std::shared_ptr<Stream>& stream) {
    return stream == null_stream(stream->device);
}

bool would_spoil_capture(const std::shared_ptr<Stream>& stream) {
    return state().captured && state().captured->is_blocking && is_null(stream);
}

Point end_of(const std::shared_ptr<Stream>& stream) {
    return {stream, stream->finished + stream->queue.size()};
}

template <class Chosen>
Points ends_of(int gpu, Chosen is_chosen) {
    Points ends;
    for (const auto& stream : state().streams) {
        if (stream->device == gpu && !stream->queue.empty() && is_chosen(*stream))
            ends.push_back(end_of(stream));
    }
    return ends;
}

/// What new work on the stream comes after, without being told.
Points implied_by(const std::shared_ptr<Stream>& stream) {
    if (is_null(stream))
        return ends_of(stream->device, [](const Stream& other) { return other.is_blocking; });
    Points ends{end_of(stream)};
    if (stream->is_blocking) ends.push_back(end_of(null_stream(stream->device)));
    return ends;
}

/// What a wait for the stream waits for.
Points work_of(Handle handle) {
    const auto stream = stream_of(handle);
    if (stream == state().captured || would_spoil_capture(stream)) std::abort();
    return is_null(stream) ? implied_by(stream) : Points{end_of(stream)};
}

Points all_work() {
    if (state().captured) std::abort();
    return ends_of(current_gpu(), [](const Stream& /*any*/) { return true; });
}

bool is_reached(const Points& points) {
    return std::all_of(points.begin(), points.end(),
                       [](const Point& point) { return point.stream->finished >= point.count; });
}

/// False if held work is in the way.
bool run_up_to(const Points& points) {
    for (const auto& [stream, count] : points) {
        while (stream->finished < count) {
            if (stream->finished >= stream->held_from || !run_up_to(stream->queue.front().after))
                return false;
            const auto run = std::move(stream->queue.front().run);
            stream->queue.pop_front();
            if (run) run(state().lost);
            ++stream->finished;
        }
    }
    return true;
}

template <class What>
Status await(const char* function, What points_of) {
    if (const Status status = enter(function)) return status;
    Lock lock(state().mutex);
    const Points points = points_of();
    if (!state().changed.wait_for(lock, std::chrono::seconds(20), [&] { return run_up_to(points); }))
        std::abort();
    return state().lost;
}

}  // namespace

Status submit(const char* function, Handle handle, std::function<void(Status)> work) {
    if (const Status status = enter(function)) return status;
    const Lock lock(state().mutex);
    const auto stream = stream_of(handle);
    const std::string_view name = function;
    const bool can_be_captured = name == "cuLaunchKernelEx" || name.starts_with("cuMemcpy");
    if (would_spoil_capture(stream) || (stream == state().captured && !can_be_captured)) std::abort();
    if (current_gpu() != stream->device) return invalid_context;
    if (stream == state().captured) {
        state().graph->work.push_back(std::move(work));
    } else if (state().lost == success) {
        stream->queue.push_back({implied_by(stream), std::move(work)});
    }
    return state().lost;
}

void slow_down() {
    state().is_slow = true;
}

void catch_up() {
    const Lock lock(state().mutex);
    for (const auto& stream : std::list(state().streams)) run_up_to({end_of(stream)});
}

void hold(void* stream) {
    const Lock lock(state().mutex);
    stream_of(stream)->held_from = end_of(stream_of(stream)).count;
}

void let_go(void* stream) {
    const Lock lock(state().mutex);
    stream_of(stream)->held_from = UINT64_MAX;
    state().changed.notify_all();
}

void lose_context(int status) {
    state().lost = status;
    catch_up();
}

// clang-format off
extern "C" {
Status cuStreamSynchronize(Handle stream) { return await("cuStreamSynchronize", [&] { return work_of(stream); }); }
Status cuEventSynchronize(Handle event) { return await("cuEventSynchronize", [&] { return state().events.at(event); }); }
Status cuCtxSynchronize() { return await("cuCtxSynchronize", all_work); }
Status cuEventElapsedTime(float* time, Handle, Handle) { return give(time, 1); }
Status cuThreadExchangeStreamCaptureMode(int*) { return success; }
Status cuUserObjectCreate(Handle* object, void* data, void (*drop)(void*), unsigned, unsigned) { return give(object, new std::shared_ptr<void>(data, drop)); }
Status cuUserObjectRelease(Handle object, unsigned) { return delete static_cast<std::shared_ptr<void>*>(object), success; }
Status cuGraphRetainUserObject(Handle graph, Handle object, unsigned, unsigned) { return static_cast<Graph*>(graph)->user_objects.push_back(*static_cast<std::shared_ptr<void>*>(object)), success; }
Status cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long) { const Status status = enter("cuGraphInstantiate"); return status != success ? status : give(executable, new Graph(*static_cast<Graph*>(graph))); }
Status cuGraphDestroy(Handle graph) { return delete static_cast<Graph*>(graph), success; }
Status cuGraphExecDestroy(Handle executable) { return cuGraphDestroy(executable); }
// clang-format on

Status cuGraphLaunch(Handle executable, Handle stream) {
    return submit("cuGraphLaunch", stream, [graph = *static_cast<Graph*>(executable)](Status status) {
        for (const auto& work : graph.work) work(status);
    });
}

Status cuStreamCreate(Handle* handle, unsigned flags) {
    if (const Status status = enter("cuStreamCreate")) return status;
    const Lock lock(state().mutex);
    state().streams.remove_if(
        [](const auto& stream) { return stream.use_count() == 1 && stream->queue.empty(); });
    const auto stream = new_stream(std::max(current_gpu(), 0), flags != stream_non_blocking);
    return give(handle, state().handles.emplace(stream.get(), stream).first->first);
}

Status cuStreamDestroy_v2(Handle handle) {
    const Lock lock(state().mutex);
    if (state().handles.erase(handle) == 0) std::abort();
    return success;
}

Status cuStreamQuery(Handle stream) {
    const Lock lock(state().mutex);
    return is_reached(work_of(stream)) ? state().lost : not_ready;
}

Status cuStreamWaitEvent(Handle handle, Handle event, unsigned /*flags*/) {
    const Lock lock(state().mutex);
    if (const Status status = submit("cuStreamWaitEvent", handle)) return status;
    Points& after = stream_of(handle)->queue.back().after;
    after.insert(after.end(), state().events.at(event).begin(), state().events.at(event).end());
    return success;
}

Status cuStreamAddCallback(Handle stream, void (*callback)(Handle, Status, void*), void* data,
                           unsigned /*flags*/) {
    return submit("cuStreamAddCallback", stream, [=](Status status) { callback(stream, status, data); });
}

Status cuEventCreate(Handle* event, unsigned /*flags*/) {
    if (const Status status = enter("cuEventCreate")) return status;
    const Lock lock(state().mutex);
    return give(event, state().events.try_emplace(new char).first->first);
}

Status cuEventDestroy_v2(Handle event) {
    const Lock lock(state().mutex);
    if (state().events.erase(event) == 0) std::abort();
    delete static_cast<char*>(event);
    return success;
}

Status cuEventRecord(Handle event, Handle stream) {
    const Lock lock(state().mutex);
    if (const Status status = submit("cuEventRecord", stream)) return status;
    return give(&state().events.at(event), Points{end_of(stream_of(stream))});
}

Status cuCtxRecordEvent(Handle /*context*/, Handle event) {
    constexpr int first_driver_with_it = 12050;
    if (machine().driver_version < first_driver_with_it) std::abort();
    const Lock lock(state().mutex);
    return give(&state().events.at(event), all_work()) + enter("cuCtxRecordEvent");
}

Status cuEventQuery(Handle event) {
    const Lock lock(state().mutex);
    const Points points = state().events.at(event);
    return (state().is_slow ? is_reached(points) : run_up_to(points)) ? state().lost : not_ready;
}

Status cuStreamIsCapturing(Handle handle, int* status) {
    const Lock lock(state().mutex);
    const auto stream = stream_of(handle);
    if (would_spoil_capture(stream)) return capture_implicit;
    return give(status, stream == state().captured ? capture_active : capture_none);
}

Status cuStreamBeginCapture_v2(Handle stream, int /*mode*/) {
    const Lock lock(state().mutex);
    return give(&state().graph, new Graph) + give(&state().captured, stream_of(stream));
}

Status cuStreamGetCaptureInfo_v2(Handle stream, int* status, std::uint64_t* sequence, Handle* graph,
                                 const Handle** /*nodes*/, std::size_t* /*count*/) {
    const Lock lock(state().mutex);
    return cuStreamIsCapturing(stream, status) + give(sequence, pointer(state().graph)) +
           give(graph, state().graph);
}

Status cuStreamEndCapture(Handle /*stream*/, Handle* graph) {
    const Lock lock(state().mutex);
    return give(&state().captured, nullptr) + give(graph, state().graph);
}
}

void* make_stream(bool blocking) {
    Handle stream = nullptr;
    cuStreamCreate(&stream, blocking ? 0 : stream_non_blocking);
    return stream;
}

void fill(void* handle, void* data, unsigned char value, std::size_t bytes) {
    const Lock lock(state().mutex);
    const auto stream = stream_of(handle);
    stream->queue.push_back({implied_by(stream), [=](Status /*status*/) {
                                 std::fill_n(static_cast<unsigned char*>(data), bytes, value);
                             }});
}

void begin_capture(void* stream) {
    cuStreamBeginCapture_v2(stream, 0);
}

void end_capture(void* stream) {
    Handle graph = nullptr;
    cuStreamEndCapture(stream, &graph);
    cuGraphDestroy(graph);
}

}  // namespace fake
