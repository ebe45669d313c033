#include "opencv/outcome.hpp"

#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

#include <algorithm>

#include "submission.hpp"

namespace pixfuse::python {
namespace {

nb::object opencv_support(const std::string& module, const char* name) {
    const nb::str full_name(("pixfuse.opencv." + module).c_str());
    return checked(PyImport_GetModule(full_name.ptr())).attr(name);
}

Mat pixels_of(Call& call, const std::optional<Image>& image, nb::handle object) {
    if (!image) refuse_type(call.name, "expected a GpuMat or an array, not " + type_name_of(object));
    if (image->mat.empty()) return image->mat;
    call.read(image->buffer);
    const Slot* slot = instance<Slot>(object);
    call.reads_gpu_mat |= slot != nullptr && slot->memory == Memory::device;
    return image->mat;
}

/// Where the work of a call goes.
struct CallStream {
    CallStream(std::string_view operation, nb::handle stream) : bound(named_stream(operation, stream)) {
        if (bound) return;
        bound = null_stream();
        blocks = null_calls_block(*bound);
    }

    rules::CvStream queue() const { return rules::CvStream(bound->stream); }

    StreamRef bound;
    bool blocks = false;
};

/// The GpuMat or HostMem, or in place of None a new GpuMat, with these pixels.
nb::object holding(nb::handle given, Image image, Memory memory) {
    nb::object object =
        instance<Slot>(given) != nullptr ? nb::borrow(given) : opencv_support("_mats", "GpuMat")();
    *instance<Slot>(object) = {std::move(image), memory};
    return object;
}

/// As Submission::run, but where that blocks, as one of cv::cuda's calls without a stream.
template <class Work>
void submit(const CallStream& on, const Uses& uses, const std::vector<rules::Output>& outputs,
            const Work& work) {
    if (!on.blocks) return Submission::run(on.bound, uses, work);
    Submission submission(on.bound, uses);
    without_gil([&] { rules::as_null_call(on.bound->stream, outputs, [&] { submission.queue(work); }); });
    submission.copy_back();
}

/// One output of a call.
struct Destination {
    Destination(std::string_view name, const rules::Result& result, nb::handle given, bool on_device)
        : slot(instance<Slot>(given)), memory(on_device ? Memory::device : Memory::host) {
        if (given.is_none()) return;
        object = nb::borrow(given);
        const std::optional<Image> image = import_array(name, given, Purpose::cv2_output).image;
        if (!image) refuse_type(name, "an output is a GpuMat or an array, not " + type_name_of(given));
        const Mat& mat = image->mat;
        memory = slot != nullptr ? slot->memory : Memory::host;
        const bool has_gaps = slot != nullptr && result.continuous && !mat.continuous();
        if (mat.size() == result.size && mat.type() == result.type && !mat.empty() && !has_gaps) {
            if (image->buffer->read_only) refuse_value(name, "the output is read-only");
            if (image->is_bool() && !image->buffer->is_staged())
                refuse_value(name, "the output is a Mat of bools");
            reused = image;
        } else if (slot == nullptr && mat.memory() != Memory::host) {
            refuse_value(name, "the result is " + to_string(result.size) + " of " + to_string(result.type) +
                                   ", but the output is " + to_string(mat.size()) + " of " +
                                   to_string(mat.type()));
        }
    }

    nb::object receive(const StreamRef& bound, const Mat& target) {
        if (reused) return object;
        Image image(target, Submission::adopt(bound, target));
        if (memory == Memory::host) return support("view_as_numpy")(image);
        return holding(slot != nullptr ? object : nb::none(), std::move(image), memory);
    }

    nb::object object;
    Slot* slot;
    Memory memory;
    std::optional<Image> reused;
};

}  // namespace

StreamRef named_stream(std::string_view operation, nb::handle stream) {
    if (stream.is_none()) return nullptr;
    if (const auto* native = instance<StreamObject>(stream)) return native->bound;
    const nb::object inner = nb::getattr(stream, "_native", nb::handle());
    if (!inner.is_valid()) refuse_type(operation, "expected a Stream, not " + type_name_of(stream));
    return named_stream(operation, inner);
}

StreamRef null_stream() {
    if (StreamRef entered = entered_stream()) return entered;
    return default_stream(without_gil(rules::current_device));
}

bool null_calls_block(const BoundStream& null) {
    return !entered_stream() && null.fused_scopes == 0;
}

nb::list Outcome::write(nb::handle given, nb::handle stream) const {
    if (pure) return write_pure(given, stream);
    if (!settling.results) return write_results(given, stream, results, nullptr);
    const CallStream on(name, stream);
    std::vector<rules::Result> settled;
    submit(on, {.reads = reads}, {}, [&] { settled = settling.results(on.queue()); });
    return write_results(given, stream, settled, nullptr);
}

nb::list Outcome::write_pure(nb::handle given, nb::handle stream) const {
    const nb::object destination = given[0];
    const Slot* slot = instance<Slot>(destination);
    const bool is_on_device = destination.is_none() || (slot != nullptr && slot->memory == Memory::device);
    // A copy, as another thread may give the GpuMat other pixels meanwhile.
    const std::optional<Image> reused =
        slot != nullptr && slot->image && !slot->image->mat.empty() ? slot->image : std::nullopt;
    rules::CallWords words(pure->number);
    if (!is_on_device || !(reused ? words.add_image(reused->mat) : words.add_new_output()) ||
        !pure->add_arguments(words))
        return write_results(given, stream, std::array{pure->result()}, nullptr);

    const rules::CallName call = words.call();
    const nb::object output =
        rules::CvStream::may_repeat(call) ? repeat(call, destination, reused, stream) : nb::object();
    if (!output.is_valid()) return write_results(given, stream, std::array{pure->result()}, &call);
    nb::list written;
    written.append(output);
    return written;
}

nb::object Outcome::repeat(const rules::CallName& call, nb::handle destination,
                           const std::optional<Image>& reused, nb::handle stream) const {
    const CallStream on(name, stream);
    if (on.bound->captured != nullptr || on.bound->fused_scopes > 0) return {};
    if (reused && (reused->buffer->read_only || reused->is_bool())) return {};
    Uses uses{.reads = reads};
    if (reused) uses.writes.push_back(reused->buffer);
    Mat made;
    bool is_done = false;
    submit(on, uses, {}, [&] {
        if (!reused) made = on.queue().repeat_into_new(call);
        is_done = reused ? on.queue().repeat(call) : !made.empty();
    });
    if (!is_done) return {};
    return reused ? nb::borrow(destination)
                  : holding(destination, {made, Submission::adopt(on.bound, made)}, Memory::device);
}

nb::list Outcome::write_results(nb::handle given, nb::handle stream, std::span<const rules::Result> made,
                                const rules::CallName* call) const {
    const CallStream on(name, stream);
    const StreamRef& bound = on.bound;
    const auto is_resident = [](const BufferRef& buffer) {
        return buffer->pixels.memory() == Memory::device;
    };
    const bool on_device = reads_gpu_mat || reads.empty() || std::ranges::any_of(reads, is_resident);

    Uses uses{.reads = reads};
    std::vector<Destination> destinations;
    std::vector<Image> reused;
    destinations.reserve(made.size());
    for (const rules::Result& result : made) {
        const std::size_t index = destinations.size();
        const nb::object item = index < nb::len(given) ? nb::object(given[index]) : nb::none();
        const Destination& destination = destinations.emplace_back(name, result, item, on_device);
        if (!destination.reused) continue;
        if (made.size() > 1) reused.push_back(*destination.reused);
        add_once(uses.writes, destination.reused->buffer);
        if (result.mask.defined()) add_once(uses.reads, destination.reused->buffer);
    }

    check_apart(name, reused);

    std::vector<rules::Output> outputs;
    submit(on, uses, outputs, [&] {
        const rules::CvStream queue = on.queue();
        outputs.reserve(made.size());
        for (const rules::Result& result : made) {
            const Destination& to = destinations[outputs.size()];
            outputs.push_back({&result,
                               to.reused ? to.reused->mat
                               : to.memory == Memory::device
                                   ? queue.allocate(result.size, result.type, result.continuous)
                                   : Mat(result.size, result.type, to.memory, bound->device()),
                               !to.reused});
        }
        if (updated) outputs.push_back(rules::output_for_state(*updated, queue));
        call != nullptr ? queue.write(outputs[0], *call) : queue.write(outputs);
    });
    if (updated) updated->keep(outputs.back().target);
    nb::list written;
    for (std::size_t index = 0; index < destinations.size(); ++index)
        written.append(destinations[index].receive(bound, outputs[index].target));
    return written;
}

nb::tuple Outcome::fetch(nb::handle stream) const {
    const CallStream on(name, stream);
    Scalar numbers;
    submit(on, {.reads = reads}, {}, [&] { numbers = pixfuse::fetch(value, on.bound->stream); });
    nb::list items;
    for (const double number : numbers.values()) items.append(number);
    return nb::tuple(items);
}

Mat Parameter<Mat>::read(Call& call, nb::handle object) {
    if (object.is_none()) return {};
    return pixels_of(call, call.import(object, Purpose::column).image, object);
}

std::vector<Mat> Parameter<std::vector<Mat>>::read(Call& call, nb::handle object) {
    if (!has_items(object))
        refuse_type(call.name, "expected a sequence of images, not " + type_name_of(object));
    std::vector<Mat> parts;
    for (const nb::handle item : object) parts.push_back(Parameter<Mat>::read(call, item));
    return parts;
}

// As a cv::Scalar: one number is for the first channel only.
Scalar Parameter<Scalar>::read(Call& call, nb::handle object) {
    const Scalar numbers =
        scalar_of(call.name, nb::hasattr(object, "tolist") ? support("numbers_in")(object) : object);
    return numbers.channels() == 1 ? Scalar(numbers[0], 0) : numbers;
}

rules::Operand Parameter<rules::Operand>::read(Call& call, nb::handle object) {
    if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr())) return scalar_of(call.name, object);
    if (is_sequence(object)) return Parameter<Scalar>::read(call, object);
    const Imported imported = import_array(call.name, object, Purpose::column_or_numbers);
    if (imported.numbers) return *imported.numbers;
    return pixels_of(call, imported.image, object);
}

DepthCode Parameter<DepthCode>::read(Call& call, nb::handle object) {
    const int code = Parameter<int>::read(call, object);
    if (code < 0) return {};
    return {static_cast<Depth>(nb::cast<int>(opencv_support("_types", "depth_of")(code)))};
}

Type Parameter<Type>::read(Call& call, nb::handle object) {
    const int code = Parameter<int>::read(call, object);
    const auto part = [code](const char* name) {
        return nb::cast<int>(opencv_support("_types", name)(code));
    };
    return {static_cast<Depth>(part("depth_of")), part("channels_of")};
}

SizeOrNone Parameter<SizeOrNone>::read(Call& call, nb::handle object) {
    return {object.is_none() ? Size{} : Parameter<Size>::read(call, object)};
}

rules::ChannelOrder Parameter<rules::ChannelOrder>::read(Call& call, nb::handle object) {
    return read_integers(call, object, 4, 4, "4 channel numbers");
}

}  // namespace pixfuse::python
