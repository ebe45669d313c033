#include <nanobind/stl/string.h>

#include <pixfuse/detail/formula.hpp>

#include <bit>

#include "bindings.hpp"
#include "kinds.hpp"
#include "laziness.hpp"
#include "parameters.hpp"
#include "submission.hpp"

// The warm call of a fused function. pixfuse/_fuse.py has the rest.
namespace pixfuse::python {
namespace {

/// What fuse() was told.
struct Pipeline {
    /// For the argument at that position, or with -1 for a keyword.
    std::optional<Layout> layout_of(std::ptrdiff_t position) const {
        if (layouts.size() == 1 && !is_by_position) return layouts[0];
        return position >= 0 && position < std::ssize(layouts) ? layouts[position] : std::nullopt;
    }

    std::vector<std::optional<Layout>> layouts;
    bool is_by_position = false;
    bool gives_tensors = false;
};

/// What a function's body made of one kind of arguments.
struct Trace {
    detail::Formula formula;
    std::vector<Term> results;  ///< Of the stand-ins.
    Buffers captured;
    nb::object forms{};  ///< Once forms_of() has listed them, as NumPy is slow to name a dtype.
};

/// A call's arguments: its images, and a key that covers all that the body could learn from them.
class FusedArguments {
public:
    /// With `stand_ins`, read() gives what the body is to get in place of each argument.
    FusedArguments(Call& call, const Pipeline& pipeline, detail::Formula::StandIns* stand_ins)
        : call_(call), pipeline_(pipeline), stand_ins_(stand_ins) {
        key_.reserve(128);
        images.reserve(4);
    }

    nb::object read(nb::handle object, int nesting = 0) {
        constexpr int max_nesting = 32;
        if (nesting > max_nesting) refuse_value(call_.name, "an argument is nested too deeply");
        if (const Image* image = instance<Image>(object)) return add_image(*image);
        if (const auto array = call_.take_at_home(object, false)) {
            add_layout(array->pixels, array->traits, array->is_scalar);
            images.push_back(array->pixels);
            return {};
        }
        if (PyFloat_Check(object.ptr())) {
            add_type(object);
            add_word(std::bit_cast<std::uint64_t>(PyFloat_AsDouble(object.ptr())));
        } else if (PyLong_Check(object.ptr()) || PyUnicode_Check(object.ptr()) ||
                   PyBytes_Check(object.ptr())) {
            add_type(object);
            add_text(nb::repr(object));
        } else if (is_sequence(object) || PyDict_Check(object.ptr())) {
            return add_items(object, nesting);
        } else if (object.is_none()) {
            add_type(object);
        } else {
            return add_other(object, nesting);
        }
        return nb::borrow(object);
    }

    /// With stand-ins, it gives what the body is to get for each.
    std::vector<nb::object> read_all(nb::handle positional, const std::vector<nb::object>& names_and_values) {
        std::vector<nb::object> given;
        const auto read_at = [&](std::ptrdiff_t position, nb::handle object) {
            call_.naming = {pipeline_.layout_of(position)};
            nb::object stand_in = read(object);
            if (stand_ins_ != nullptr) given.push_back(std::move(stand_in));
        };
        const auto count = static_cast<std::ptrdiff_t>(nb::len(positional));
        add_word(count);
        for (std::ptrdiff_t index = 0; index < count; ++index) read_at(index, peek(positional, index));
        for (const nb::object& each : names_and_values) read_at(-1, each);
        return given;
    }

    nb::bytes key() const { return nb::bytes(key_.data(), key_.size()); }

    std::vector<Mat> images;
    Buffers buffers;                  ///< Of the stand-ins.
    std::vector<nb::object> objects;  ///< The objects of which the key has only the address.

private:
    void add_word(std::uint64_t word) { key_.append(reinterpret_cast<const char*>(&word), sizeof(word)); }

    void add_type(nb::handle object) {
        key_ += 'T';
        add_word(reinterpret_cast<std::uintptr_t>(object.type().ptr()));
    }

    void add_text(const nb::str& text) {
        const std::string_view characters = text.c_str();
        add_word(characters.size());
        key_ += characters;
    }

    void add_layout(const Mat& mat, Traits traits, bool is_scalar) {
        const std::array<int, 6> numbers{'I' | static_cast<int>(mat.depth()) << 8 |
                                             static_cast<int>(traits.kind) << 16 |
                                             (traits.guessed_channels ? 1 << 24 : 0) |
                                             (is_scalar ? 1 << 25 : 0) | (mat.planar() ? 1 << 26 : 0),
                                         std::bit_cast<int>(traits.axes),
                                         mat.items(),
                                         mat.height(),
                                         mat.width(),
                                         mat.channels()};
        key_.append(reinterpret_cast<const char*>(numbers.data()), sizeof(numbers));
    }

    nb::object add_image(const Image& image) {
        const Mat& mat = image.mat;
        const bool is_scalar = image.expr.is_scalar();
        add_layout(mat, image.traits, is_scalar);
        if (stand_ins_ == nullptr) {
            call_.read(image.buffer);
            images.push_back(mat);
            return {};
        }
        auto buffer = std::make_shared<Buffer>(images.emplace_back(stand_ins_->make(
            mat.size(), mat.type(), mat.items(), mat.planar() ? Channels::planar : Channels::interleaved)));
        buffer->is_stand_in = true;
        buffers.push_back(buffer);
        return nb::cast(Image(buffer->pixels, buffer, is_scalar, image.traits));
    }

    nb::object add_items(nb::handle container, int nesting) {
        const bool is_dict = PyDict_Check(container.ptr());
        std::vector<nb::object> items = items_of(is_dict ? container.attr("items")() : container);
        add_type(container);
        add_word(items.size());
        for (nb::object& item : items) item = read(item, nesting + 1);
        return stand_ins_ == nullptr ? nb::object() : support("with_items")(container, tuple_of(items));
    }

    nb::object add_other(nb::handle object, int nesting) {
        if (const Value* value = instance<Value>(object)) {
            if (!value->has_own_result()) compute(call_.name, std::array{nb::borrow(object)});
            const BufferRef& result = value->sources.front().buffer;
            return add_image({result->pixels, result, value->expr.is_scalar(), stored_traits(value->traits)});
        }
        const bool is_class = PyType_Check(object.ptr());
        const Imported array = is_class ? Imported() : call_.import(object, Purpose::argument);
        if (array.image) return add_image(*array.image);
        add_type(object);
        if (array.numbers) {
            add_text(nb::str(nb::getattr(object, "dtype", nb::none())));
            read(support("numbers_in")(object), nesting + 1);
            // The body may keep it as a table, while the program goes on to change its own.
            return stand_ins_ == nullptr ? nb::object() : support("copy_of")(object);
        }
        add_word(reinterpret_cast<std::uintptr_t>(object.ptr()));
        return objects.emplace_back(nb::borrow(object));
    }

    Call& call_;
    const Pipeline& pipeline_;
    detail::Formula::StandIns* stand_ins_;
    std::string key_;
};

/// Whether each `getter(subject)` still gives what it gave when the body ran.
bool still_hold(nb::handle guards) {
    for (std::size_t index = 0, count = nb::len(guards); index < count; ++index) {
        const nb::handle guard = peek(guards, index);
        const nb::object now =
            nb::steal(PyObject_CallFunctionObjArgs(peek(guard, 0).ptr(), peek(guard, 1).ptr(), nullptr));
        if (!now.is_valid()) {
            PyErr_Clear();
            return false;
        }
        const nb::handle then = peek(guard, 2);
        if (now.is(then)) continue;
        const bool is_plain =
            PyLong_CheckExact(now.ptr()) || PyFloat_CheckExact(now.ptr()) || PyBytes_CheckExact(now.ptr());
        if (!is_plain || !now.type().is(then.type()) || !now.equal(then)) return false;
    }
    return true;
}

Trace make_trace(nb::handle values, const FusedArguments& parameters) {
    Call call("fuse", Tenure::lasting);
    std::vector<Expr> results;
    std::vector<Term> terms;
    for (const nb::handle value : values) results.push_back(terms.emplace_back(call.whole_term(value)).expr);
    Buffers captured;
    for (const Source& source : call.sources()) {
        if (std::ranges::find(parameters.buffers, source.buffer) == parameters.buffers.end())
            add_once(captured, source.buffer);
    }
    return {{results, parameters.images}, std::move(terms), std::move(captured)};
}

/// Computes into outputs that are all there and hold the results as they are. False, with nothing done, for
/// others.
bool write_at_once(Call& call, const Trace& trace, std::span<const Mat> images, nb::handle out, bool is_one,
                   StreamRef bound) {
    const std::size_t count = trace.results.size();
    if (!is_one && !(is_sequence(out) && nb::len(out) == count)) return false;
    std::vector<Mat> outputs;
    outputs.reserve(count);
    for (const Term& result : trace.results) {
        const nb::handle object = is_one ? out : peek(out, outputs.size());
        if (object.is_none()) return false;
        Target target = call.output(object, result);
        if (target.mat.size() != result.expr.size() || target.mat.type() != result.expr.type() ||
            target.mat.items() != result.expr.items() ||
            (target.traits.kind == Kind::int64) != result.is_int64() ||
            (target.is_bool() && !result.is_bool()) || (target.buffer && target.buffer->is_staged()))
            return false;
        outputs.push_back(std::move(target.mat));
    }
    if (!bound) bound = stream_for(call.uses);
    Submission::run(bound, call.uses, [&] { trace.formula.write(images, outputs, bound->stream); });
    return true;
}

/// A call's keywords.
struct Keywords {
    explicit Keywords(PyObject* all) {
        PyObject* name = nullptr;
        PyObject* value = nullptr;
        for (Py_ssize_t position = 0; all != nullptr && PyDict_Next(all, &position, &name, &value) != 0;) {
            const auto is = [&](PyObject* known) {
                return name == known || PyUnicode_Compare(name, known) == 0;
            };
            if (is(interned<"out">())) {
                out = value;
            } else if (is(interned<"stream">())) {
                stream = value;
            } else {
                for (PyObject* each : {name, value}) others.push_back(nb::borrow(each));
            }
        }
    }

    nb::handle out = Py_None;
    nb::handle stream = Py_None;
    std::vector<nb::object> others;  ///< A name, its value, and so on.
};

nb::dict as_keywords(std::span<const nb::object> names_and_values) {
    nb::dict named;
    for (std::size_t index = 0; index < names_and_values.size(); index += 2)
        named[names_and_values[index]] = names_and_values[index + 1];
    return named;
}

const Pipeline& pipeline_of(nb::handle self) {
    if (!nb::inst_ready(self)) refuse_type("fuse", "the pipeline has not been initialised");
    return *nb::inst_ptr<Pipeline>(self);
}

/// Runs the body on stand-ins, unless it has run for such arguments. Gives what Fused._record() does.
nb::object entry_for(nb::handle self, const nb::bytes& key, nb::handle positional, const Keywords& keywords) {
    nb::object entry = nb::borrow(PyDict_GetItem(attribute<"_traces">(self).ptr(), key.ptr()));
    if (entry.is_valid() && still_hold(peek(entry, 1))) return entry;
    Call call("fuse");
    detail::Formula::StandIns stand_ins;
    FusedArguments arguments(call, pipeline_of(self), &stand_ins);
    const std::vector<nb::object> given = arguments.read_all(positional, keywords.others);
    const Tracing recording(Tracing::Of::fused_function);
    const auto finish = nb::cpp_function([&](nb::handle values) { return make_trace(values, arguments); });
    const std::size_t count = nb::len(positional);
    return Supporter{self.attr("_record")}(key, tuple_of(std::span(given).first(count)),
                                           as_keywords(std::span(given).subspan(count)),
                                           tuple_of(arguments.objects), finish);
}

nb::object find_entry(nb::handle self, const nb::tuple& positional, const nb::dict& named) {
    Call call("fuse");
    const Keywords keywords(named.ptr());
    FusedArguments arguments(call, pipeline_of(self), nullptr);
    arguments.read_all(positional, keywords.others);
    return entry_for(self, arguments.key(), positional, keywords);
}

/// The first GPU that has an argument, or else the CPU.
Device device_of(std::span<const Mat> images) {
    const auto is_on_gpu = [](const Mat& image) {
        return image.memory() == Memory::device && image.device().is_cuda();
    };
    const auto found = std::ranges::find_if(images, is_on_gpu);
    return found != images.end() ? found->device() : Device::cpu();
}

nb::object run(nb::handle self, nb::handle positional, const Keywords& keywords) {
    nb::object out = nb::borrow(keywords.out);
    if (Tracing::is_tracing() && out.is_none())
        return self.attr("__wrapped__")(*positional, **as_keywords(keywords.others));
    Call call("fuse", keywords.stream.is_none() ? Tenure::brief : Tenure::queued);
    const StreamRef bound = Given<StreamRef>{keywords.stream, true}.read(call);
    const Pipeline& pipeline = pipeline_of(self);
    FusedArguments arguments(call, pipeline, nullptr);
    arguments.read_all(positional, keywords.others);

    const nb::object entry = entry_for(self, arguments.key(), positional, keywords);
    const Trace& trace = *nb::inst_ptr<Trace>(peek(entry, 0));
    if (pipeline.gives_tensors && out.is_none())
        out = Supporter{self.attr("_new_outputs")}(entry, to_string(device_of(arguments.images)));
    for (const BufferRef& buffer : trace.captured) {
        buffer->check_not_freed();
        call.read(buffer);
    }

    const nb::handle arrange = peek(entry, 2);
    const auto arranged = [&](const nb::tuple& results) {
        return arrange.ptr() == reinterpret_cast<PyObject*>(&PyTuple_Type) ? nb::object(results)
                                                                           : arrange(results);
    };
    if (PyDict_Check(out.ptr()) && nb::hasattr(arrange, "flatten"))
        out = Supporter{arrange.attr("flatten")}(out);
    // Work on the host needs its expressions, to choose a device.
    if (!out.is_none() && !stays_on_host(call.uses)) {
        if (write_at_once(call, trace, arguments.images, out, arrange.is_none(), bound))
            return arrange.is_none() ? out : arranged(nb::tuple(out));
        call.uses.writes.clear();
        call.uses.written_at_home.clear();
    }
    std::vector<Term> values = trace.results;
    std::vector<Expr> built = trace.formula.of(arguments.images);
    for (std::size_t index = 0; index < values.size(); ++index) values[index].expr = std::move(built[index]);
    call.fresh_memory.reset();
    if (arrange.is_none()) return call.evaluate(values.front(), out, {}, bound);
    return arranged(call.evaluate_all(values, out, {}, bound));
}

// The slot itself, as a `__call__` method would add a tenth to a call on small images.
PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) {
    try {
        try {
            return run(self, positional, Keywords(keywords)).release().ptr();
        } catch (...) {
            // nanobind turns exceptions into Python's only around its own functions.
            nb::cpp_function([error = std::current_exception()] { std::rethrow_exception(error); })();
        }
    } catch (nb::python_error& error) {
        error.restore();
    }
    return nullptr;
}

void make_pipeline(Pipeline* self, nb::handle layout, bool gives_tensors) {
    Call call("fuse");
    Pipeline pipeline{{}, is_sequence(layout), gives_tensors};
    for (const nb::object& each :
         pipeline.is_by_position ? items_of(layout) : std::vector{nb::borrow(layout)})
        pipeline.layouts.push_back(Given<std::optional<Layout>>{each, true}.read(call));
    new (self) Pipeline(std::move(pipeline));
}

/// Each result's shape and dtype, and whether it has its channels first in its shape but last in memory.
nb::object forms_of(Trace& trace) {
    if (trace.forms.is_valid()) return trace.forms;
    nb::list forms;
    for (const Term& result : trace.results) {
        const Axes& axes = result.traits.axes;
        const bool is_turned =
            axes.channels_first && (!axes.is_planar || result.is_int64()) && !result.expr.is_scalar();
        forms.append(nb::make_tuple(Shape(result).tuple(), nb::str(numpy_dtype(result)), is_turned));
    }
    return trace.forms = nb::tuple(forms);
}

}  // namespace

void bind_pipeline(nb::module_& module) {
    static const std::array<PyType_Slot, 2> slots{
        {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {0, nullptr}}};
    module.def(
        "_still_hold", [](const nb::tuple& guards) { return still_hold(guards); },
        nb::sig("def _still_hold(guards: tuple[typing.Any, ...], /) -> bool"));
    nb::class_<Trace>(module, "_Trace")
        .def_prop_ro("forms", forms_of,
                     nb::sig("def forms(self, /) -> tuple[tuple[tuple[int, ...], str, bool], ...]"));
    nb::class_<Pipeline>(module, "_Pipeline", nb::type_slots(slots.data()))
        .def("__init__", make_pipeline, nb::arg("layout").none(), nb::arg("gives_tensors"))
        .def("_entry_for", find_entry,
             nb::sig("def _entry_for(self, arguments: tuple[typing.Any, ...], keywords: dict[str, "
                     "typing.Any], /) -> tuple[typing.Any, ...]"));
}

}  // namespace pixfuse::python
