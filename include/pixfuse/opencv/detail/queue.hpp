#pragma once

#include <pixfuse/fused_scope.hpp>
#include <pixfuse/graph.hpp>
#include <pixfuse/opencv/detail/rules.hpp>
#include <pixfuse/span.hpp>

// Not for users: it may change in any release. cv::cuda's streams and events, without OpenCV.
namespace pixfuse::opencv::rules {

/// A result, and the image of its size and type that receives it.
struct Output {
    const Result* result;
    Mat target;
    bool fresh;  ///< Just allocated, so that what a mask leaves out is zeroed.
};

/// A call whose result follows from `words` alone, which cover each image's size and type.
struct Call {
    static constexpr std::size_t max_words = 24;
    static constexpr std::size_t max_images = 4;

    Span<const std::uint64_t> words;
    Span<const Mat* const> images;  ///< The output first, which is null if the call is to make it.
};

/// A first word for the Calls of one rule, which no other gets.
PIXFUSE_API std::uint64_t new_rule_number() noexcept;

class Marker;

/// A cv::cuda stream. Copies share it.
///
/// The null one blocks. It comes after the streams that CUDA's null stream comes after, the enlisted ones,
/// and any other that has touched a call's arguments.
class PIXFUSE_API Queue {
public:
    Queue() noexcept = default;
    explicit Queue(Stream stream) noexcept : stream_(stream) {}
    /// Likewise, and calls on the null stream come after it from now on.
    static Queue enlisted(const Stream& stream);
    /// On the thread's device. Flag 1 keeps it apart from CUDA's null stream.
    static Queue create(std::size_t cuda_flags = 0);
    /// Handle 0 is the null stream. `owner` is held for as long as the handle is used.
    static Queue wrap(void* cuda_stream, std::shared_ptr<void> owner = {});

    bool is_null() const noexcept { return !stream_; }
    /// The stream that the work goes to.
    Stream native() const;
    /// The cudaStream_t, once deferred work is on it.
    void* handle() const;

    /// Device memory for an output of this queue, with aligned rows unless it is `continuous`.
    Mat allocate(Size size, Type type, bool continuous) const;
    void write(Span<const Output> outputs) const;
    /// Also notes, if it can, what the call came to.
    void write(const Output& output, const Call& call) const;
    /// Does what was noted for a call with the same words. False, with nothing done, if it can't.
    bool repeat(const Call& call) const;
    /// Likewise for a call that makes its output, which it returns. Empty if it can't.
    Mat repeat_into_new(const Call& call) const;
    /// Blocks.
    Scalar fetch(const Expr& value) const;

    bool done() const;
    void synchronize() const;
    void call(std::function<void(int status)> callback) const;
    void wait(const Marker& marker) const;
    void record(Marker& marker) const;

    Graph capture(const std::function<void()>& calls) const;
    void replay(const Graph& graph) const;

private:
    /// Its work comes after what the calling thread's Scope on the null stream has recorded.
    const Stream& named_stream() const;

    std::optional<Stream> stream_;
};

/// Makes a call on the null stream of `work`, which queues on `stream` and then has written `outputs`, if it
/// has any. On a GPU, that stream wraps CUDA's null stream.
PIXFUSE_API void as_null_call(const Stream& stream, const std::vector<Output>& outputs,
                              const std::function<void()>& work);

/// A cv::cuda event, which may be recorded again. Copies share it.
class PIXFUSE_API Marker {
public:
    /// With CUDA's flags, or around a cudaEvent_t that stays the caller's.
    explicit Marker(unsigned cuda_flags, void* borrowed = nullptr);

    void* handle() const noexcept;
    bool done() const;
    void synchronize() const;
    double milliseconds_since(const Marker& start) const;

private:
    friend class Queue;
    struct State;

    std::shared_ptr<State> state_;
};

/// A FusedScope that also serves the null stream, where its end and flush() block.
class PIXFUSE_API Scope {
public:
    explicit Scope(const Queue& queue);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    void flush() const;

private:
    Stream stream_;
    bool blocks_;
    std::optional<FusedScope> scope_;
};

/// Runs what the calling thread's Scope on the null stream has recorded, and waits for it.
PIXFUSE_API void finish_null_scope();

PIXFUSE_API bool is_any_scope_open() noexcept;
/// Queues what any Scope has recorded for these pixels, and throws what goes wrong with that.
PIXFUSE_API void show(const Mat& pixels);

/// Call it as the last GpuMat lets go of memory. The program has had its address, so it is not used again
/// ahead of the work on any stream of the device.
PIXFUSE_API void retire(const Mat& memory) noexcept;

}  // namespace pixfuse::opencv::rules
