#pragma once

#include <pixfuse/mat.hpp>

#include "bound_stream.hpp"
#include "layout.hpp"
#include "tensor.hpp"

namespace pixfuse::python {

struct ArrayLibrary;
class Source;

/// Where the elements of an array lie.
struct ArrayLayout {
    std::uintptr_t address = 0;
    AxisNumbers extents{};
    AxisNumbers strides{};  ///< In bytes.
    std::size_t element_bytes = 0;
};

/// The memory of one image and all its views: who owns it, and who else may use it.
struct Buffer {
    explicit Buffer(Mat whole) : pixels(std::move(whole)) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() = default;

    bool on_gpu() const { return pixels.memory() == Memory::device && pixels.device().is_cuda(); }

    bool is_staged() const { return original.is_valid(); }
    /// By their ranges of addresses.
    bool may_overlap(const Buffer& other) const;

    /// Whether every write changes `writes`, at once or at the next poll().
    bool shows_writes() const {
        return is_private || (loans == 0 && !is_exposed && (!owner || tensor.counts_writes()));
    }
    void poll();
    void check_not_freed() const;
    /// Refuses memory that holds no pixels.
    void check_real() const;

    /// The expressions that are to be told of a write. One may be there more than once.
    std::vector<nb::object> readers() const;
    bool has_readers() const { return first_reader_ != nullptr; }
    void forget_readers();

    // Each of these lends the memory: it is not used again ahead of anyone's work on the device.

    /// Makes later work on `bound`, if there is one, wait for every use so far.
    void hand_to(const BoundStream* bound) const;
    /// Blocks until every use so far is done.
    void hand_to_host() const;
    /// Notes that another library may use the memory on `bound` from now on, for as long as that lives.
    void add_guest(const StreamRef& bound);
    /// As add_guest(), and keeps the stream alive.
    void keep_guest(const StreamRef& bound);

    Mat pixels;
    std::shared_ptr<void> owner;  ///< Of another library's memory.
    bool read_only = false;

    /// An array that is no Mat as it lies is copied to and from `staging`, which has the pixels.
    nb::object original;
    nb::object staging;
    ArrayLayout original_layout;

    const ArrayLibrary* library = nullptr;  ///< Its current stream counts as a guest.
    nb::object producer;                    ///< An array that only its `__dlpack__` can order with a stream.
    Tensor tensor;
    bool has_guests = false;

    std::uint64_t writes = 0;  ///< How many calls have written it, or lent it to be written.
    std::uint64_t reads = 0;
    int loans = 0;                   ///< How many arrays of other libraries view it.
    bool is_exposed = false;         ///< Others have had its address, and won't say when they are done.
    bool is_stream_ordered = false;  ///< Its host views are a HostMem's, whose user waits for the stream.
    bool has_mat = true;             ///< A Python Mat may refer to it, so it may be written through us.
    bool is_private = false;         ///< Only expressions refer to it, so it never changes.
    bool is_stand_in = false;        ///< A fused function's parameter.

private:
    friend class Source;

    detail::Ordering users() const;

    std::vector<StreamRef> kept_guests_;
    Source* first_reader_ = nullptr;
};

using BufferRef = std::shared_ptr<Buffer>;
using Buffers = std::vector<BufferRef>;

/// In a long list it may repeat one, which does no harm and keeps the time linear.
void add_once(Buffers& buffers, const BufferRef& buffer);
void add_once(Buffers& buffers, const Buffers& more);

/// Memory that an expression reads, and that memory's counts when the expression was written.
class Source {
public:
    explicit Source(BufferRef memory)
        : buffer(std::move(memory)), writes(buffer->writes), reads(buffer->reads) {}
    // Only the original stays among the buffer's readers.
    Source(const Source& other) : buffer(other.buffer), writes(other.writes), reads(other.reads) {}
    Source& operator=(Source other) noexcept;
    ~Source() { leave(); }

    bool is_current() const { return buffer->writes == writes; }
    /// Makes the expression that has this source one of the buffer's readers.
    void enrol(nb::handle expression);

    BufferRef buffer;
    std::uint64_t writes;
    std::uint64_t reads;

private:
    friend struct Buffer;

    void leave() noexcept;

    nb::handle reader_;
    Source* next_ = nullptr;
    Source** link_ = nullptr;  ///< What points to this one.
};

using Sources = std::vector<Source>;

struct Uses {
    Buffers reads;
    Buffers writes;
    std::vector<nb::object> spared;  ///< Expressions that need not outlive the writes.
    /// Set if the call has arrays that need no Buffer, as it runs on their libraries' current stream: this
    /// one.
    StreamRef home;
    std::vector<nb::object> written_at_home;  ///< The tensors among them that it writes.
};

}  // namespace pixfuse::python
