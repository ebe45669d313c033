#include <pixfuse/detail/formula.hpp>

#include <bit>

#include "bindings.hpp"
#include "kinds.hpp"
#include "laziness.hpp"
#include "parameters.hpp"

// The warm call of a fused function. pixfuse/_fuse.py has the rest.
namespace pixfuse::python {
namespace {

/// What a function's body made of one kind of arguments.
struct Trace {
    detail::Formula formula;
    std::vector<Traits> traits;
    Buffers captured;
};

/// A call's arguments: its images, and a key that covers all that the body could learn from them.
class Arguments {
public:
    /// With `stand_ins`, read() gives what the body is to get in place of each argument.
    Arguments(Call& call, detail::Formula::StandIns* stand_ins) : call_(call), stand_ins_(stand_ins) {
        key_.reserve(128);
        images.reserve(4);
    }

    nb::object read(nb::handle object, int nesting = 0) {
        constexpr int max_nesting = 32;
        if (nesting > max_nesting) refuse_value(call_.name, "an argument is nested too deeply");
        if (const Image* image = instance<Image>(object)) return add_image(*image);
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

    void read_all(const nb::args& positional, const nb::kwargs& named) {
        add_word(positional.size());
        for (const nb::handle argument : positional) read(argument);
        for (const auto [name, argument] : named) {
            read(name);
            read(argument);
        }
    }

    nb::bytes key() const { return nb::bytes(key_.data(), key_.size()); }

    std::vector<Mat> images;
    Buffers buffers;                  ///< Of the stand-ins.
    std::vector<nb::object> objects;  ///< Those that the key has only the address of.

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

    nb::object add_image(const Image& image) {
        const Mat& mat = image.mat;
        const bool is_scalar = image.expr.is_scalar();
        key_ += {'I', static_cast<char>(mat.depth()), static_cast<char>(image.traits.kind),
                 static_cast<char>(image.traits.guessed_channels), static_cast<char>(is_scalar)};
        add_word(static_cast<std::uint64_t>(mat.height()) << 32 | static_cast<std::uint64_t>(mat.width()));
        add_word(mat.channels());
        if (stand_ins_ == nullptr) {
            call_.read(image.buffer);
            images.push_back(mat);
            return {};
        }
        auto buffer = std::make_shared<Buffer>(images.emplace_back(stand_ins_->make(mat.size(), mat.type())));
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
        const Imported array = is_class ? Imported() : call_.import(object, Role::argument);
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
    detail::Formula::StandIns* stand_ins_;
    std::string key_;
};

/// Whether each `getter(subject)` still gives what it gave when the body ran.
bool still_hold(nb::handle guards) {
    for (const nb::handle guard : nb::borrow<nb::tuple>(guards)) {
        const nb::object now =
            nb::steal(PyObject_CallFunctionObjArgs(peek(guard, 0).ptr(), peek(guard, 1).ptr(), nullptr));
        if (!now.is_valid()) {
            PyErr_Clear();
            return false;
        }
        const nb::handle then = peek(guard, 2);
        if (now.is(then)) continue;
        const bool is_plain = PyLong_CheckExact(now.ptr()) || PyBytes_CheckExact(now.ptr());
        if (!is_plain || !now.type().is(then.type()) || !now.equal(then)) return false;
    }
    return true;
}

Trace make_trace(nb::handle values, const Arguments& parameters) {
    Call call("fuse", Tenure::lasting);
    std::vector<Expr> results;
    std::vector<Traits> traits;
    for (const nb::handle value : values) {
        const Term term = call.term(value);
        results.push_back(term.expr);
        traits.push_back(term.traits);
    }
    Buffers captured;
    for (const Source& source : call.sources()) {
        if (std::ranges::find(parameters.buffers, source.buffer) == parameters.buffers.end())
            add_once(captured, source.buffer);
    }
    return {{results, parameters.images}, std::move(traits), std::move(captured)};
}

/// Runs the body on stand-ins. Gives (trace, guards, what arranges the results).
nb::object record(nb::handle self, const nb::bytes& key, const nb::args& positional,
                  const nb::kwargs& named) {
    Call call("fuse");
    detail::Formula::StandIns stand_ins;
    Arguments arguments(call, &stand_ins);
    const nb::object given = arguments.read(nb::make_tuple(positional, named));
    const Recording recording(Recording::Of::fused_function);
    const auto finish = nb::cpp_function([&](nb::handle values) { return make_trace(values, arguments); });
    return Supporter{self.attr("_record")}(key, given[0], given[1], tuple_of(arguments.objects), finish);
}

nb::object run(nb::handle self, const nb::args& positional, Given<Output> out, Given<LaneRef> stream,
               const nb::kwargs& named) {
    if (Recording::is_tracing() && out.object.is_none())
        return self.attr("__wrapped__")(*positional, **named);
    Call call("fuse", stream.object.is_none() ? Tenure::brief : Tenure::queued);
    Arguments arguments(call, nullptr);
    arguments.read_all(positional, named);

    const nb::bytes key = arguments.key();
    nb::object entry = nb::borrow(PyDict_GetItem(attribute<"_traces">(self).ptr(), key.ptr()));
    if (!entry.is_valid() || !still_hold(peek(entry, 1))) entry = record(self, key, positional, named);
    const Trace& trace = *nb::inst_ptr<Trace>(peek(entry, 0));

    for (const BufferRef& buffer : trace.captured) {
        buffer->check_not_freed();
        call.read(buffer);
    }
    std::vector<Term> values;
    values.reserve(trace.traits.size());
    for (Expr& value : trace.formula.of(arguments.images))
        values.push_back({std::move(value), trace.traits[values.size()]});
    call.fresh_memory.reset();
    const nb::handle arrange = peek(entry, 2);
    if (arrange.is_none()) return call.evaluate(values.front(), out.object, {}, stream.read(call));
    const nb::tuple results = call.evaluate_all(values, out.object, {}, stream.read(call));
    return arrange.ptr() == reinterpret_cast<PyObject*>(&PyTuple_Type) ? nb::object(results)
                                                                       : arrange(results);
}

struct Pipeline {};

}  // namespace

void bind_pipeline(nb::module_& module) {
    using namespace nb::literals;
    const nb::class_<Trace> trace(module, "_Trace");
    nb::class_<Pipeline>(module, "_Pipeline")
        .def(nb::init<>())
        .def("__call__", run, "arguments"_a, "out"_a = nb::none(), "stream"_a = nb::none(), "keywords"_a);
}

}  // namespace pixfuse::python
