#pragma once

#include <pixfuse/detail/call_name.hpp>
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

using pixfuse::detail::CallName;

/// A call that is to make its output has a null in the output's place, and leaves words for its size and
/// type.
inline constexpr std::size_t words_for_new_output = 2;

/// A first word for the CallNames of one rule, which no other gets.
PIXFUSE_API std::uint64_t new_rule_number() noexcept;

class CvEvent;

/// A cv::cuda stream. Copies share it.
///
/// The null one blocks. It comes after the streams that CUDA's null stream comes after, the enlisted ones,
/// and any other that has touched a call's arguments.
class PIXFUSE_API CvStream {
public:
    CvStream() noexcept = default;
    explicit CvStream(Stream stream) noexcept : stream_(stream) {}
    /// Calls on the null stream come after this stream from now on.
    static CvStream enlisted(const Stream& stream);
    /// On the thread's device. Flag 1 keeps it apart from CUDA's null stream.
    static CvStream create(std::size_t cuda_flags = 0);
    /// Handle 0 is the null stream. `owner` is held for as long as the handle is used.
    static CvStream wrap(void* cuda_stream, std::shared_ptr<void> owner = {});

    bool is_null() const noexcept { return !stream_; }
    /// The stream that the work goes to.
    Stream native() const;
    /// The cudaStream_t, once deferred work is on it.
    void* handle() const;

    /// Device memory for an output of this queue, with aligned rows unless it is `continuous`.
    Mat allocate(Size size, Type type, bool continuous) const;
    void write(Span<const Output> outputs) const;
    /// Also notes, if it can, what the call came to.
    void write(const Output& output, const CallName& call) const;
    /// Likewise, for several outputs that were there before the call.
    void write_all(Span<const Output> outputs, const CallName& call) const;
    /// Whether this thread has had such a call noted. It asks no stream.
    static bool may_repeat(const CallName& call) noexcept;
    /// Does what was noted for a call with the same words. False, with nothing done, if it can't.
    bool repeat(const CallName& call) const;
    /// As repeat(), for a call that makes its output, which it returns. Empty if it can't.
    Mat repeat_into_new(const CallName& call) const;
    /// Blocks.
    Scalar fetch(const Expr& value) const;

    bool done() const;
    void synchronize() const;
    void call(std::function<void(int status)> callback) const;
    void wait(const CvEvent& marker) const;
    void record(CvEvent& marker) const;

    Graph capture(const std::function<void()>& calls) const;
    void replay(const Graph& graph) const;

private:
    /// Its work comes after what the calling thread's Scope on the null stream has recorded.
    const Stream& named_stream() const;
    /// Of a value that has the target's size and type. Returns whether it is kept under the name.
    bool write_plain(const Output& output, const Expr& value, const CallName* name) const;
    bool repeat_named(const CallName& name) const;

    std::optional<Stream> stream_;
};

/// Makes a call on the null stream of `work`, which queues on `stream` and then has written `outputs`, if it
/// has any. On a GPU, that stream wraps CUDA's null stream.
PIXFUSE_API void as_null_call(const Stream& stream, const std::vector<Output>& outputs,
                              const std::function<void()>& work);

/// A cv::cuda event, which may be recorded again. Copies share it.
class PIXFUSE_API CvEvent {
public:
    /// With CUDA's flags, or around a cudaEvent_t that stays the caller's.
    explicit CvEvent(unsigned cuda_flags, void* borrowed = nullptr);

    void* handle() const noexcept;
    bool done() const;
    void synchronize() const;
    double milliseconds_since(const CvEvent& start) const;

private:
    friend class CvStream;
    struct State;

    std::shared_ptr<State> state_;
};

/// A FusedScope that also serves the null stream, where its end and flush() block.
class PIXFUSE_API Scope {
public:
    explicit Scope(const CvStream& queue);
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
/// Queues what any Scope has recorded for these pixels, and throws any error of that work.
PIXFUSE_API void show(const Mat& pixels);

/// Call it as the last GpuMat lets go of memory. The program has had its address, so it is not used again
/// ahead of the work on any stream of the device.
PIXFUSE_API void retire(const Mat& memory) noexcept;

}  // namespace pixfuse::opencv::rules
