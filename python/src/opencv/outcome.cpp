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

/// As Submission::run, but if it `blocks`, as one of cv::cuda's calls without a stream.
template <class Work>
void submit(const StreamRef& bound, const Uses& uses, bool blocks, const std::vector<rules::Output>& outputs,
            const Work& work) {
    if (!blocks) return Submission::run(bound, uses, work);
    Submission submission(bound, uses);
    without_gil([&] { rules::as_null_call(bound->stream, outputs, [&] { submission.queue(work); }); });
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
        if (slot == nullptr) object = opencv_support("_mats", "GpuMat")();
        *instance<Slot>(object) = {std::move(image), memory};
        return object;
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
    const StreamRef named = named_stream(name, stream);
    const StreamRef bound = named ? named : null_stream();
    const bool blocks = !named && null_calls_block(*bound);
    if (settling.results) {
        Outcome settled{name, reads, reads_gpu_mat};
        submit(bound, {.reads = reads}, blocks, {},
               [&] { settled.results = settling.results(rules::CvStream(bound->stream)); });
        return settled.write(given, stream);
    }
    const auto is_resident = [](const BufferRef& buffer) {
        return buffer->pixels.memory() == Memory::device;
    };
    const bool on_device = reads_gpu_mat || reads.empty() || std::ranges::any_of(reads, is_resident);

    Uses uses{.reads = reads};
    std::vector<Destination> destinations;
    std::vector<Image> reused;
    destinations.reserve(results.size());
    for (const rules::Result& result : results) {
        const std::size_t index = destinations.size();
        const nb::object item = index < nb::len(given) ? nb::object(given[index]) : nb::none();
        const Destination& destination = destinations.emplace_back(name, result, item, on_device);
        if (!destination.reused) continue;
        if (results.size() > 1) reused.push_back(*destination.reused);
        add_once(uses.writes, destination.reused->buffer);
        if (result.mask.defined()) add_once(uses.reads, destination.reused->buffer);
    }

    check_apart(name, reused);

    std::vector<rules::Output> outputs;
    submit(bound, uses, blocks, outputs, [&] {
        const rules::CvStream queue(bound->stream);
        outputs.reserve(results.size());
        for (const rules::Result& result : results) {
            const Destination& to = destinations[outputs.size()];
            outputs.push_back({&result,
                               to.reused ? to.reused->mat
                               : to.memory == Memory::device
                                   ? queue.allocate(result.size, result.type, result.continuous)
                                   : Mat(result.size, result.type, to.memory, bound->device()),
                               !to.reused});
        }
        if (updated) outputs.push_back(rules::output_for_state(*updated, queue));
        queue.write(outputs);
    });
    if (updated) updated->keep(outputs.back().target);
    nb::list written;
    for (std::size_t index = 0; index < destinations.size(); ++index)
        written.append(destinations[index].receive(bound, outputs[index].target));
    return written;
}

nb::tuple Outcome::fetch(nb::handle stream) const {
    const StreamRef named = named_stream(name, stream);
    const StreamRef bound = named ? named : null_stream();
    Scalar numbers;
    submit(bound, {.reads = reads}, !named && null_calls_block(*bound), {},
           [&] { numbers = pixfuse::fetch(value, bound->stream); });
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
