#include <pixfuse/detail/formula.hpp>
#include <pixfuse/explain.hpp>

#include <ostream>
#include <set>

#include "backend/entry_points.hpp"
#include "core/fail.hpp"
#include "planner/plan.hpp"
#include "runtime/planes.hpp"

namespace pixfuse {
namespace {

using detail::PlannedImage;
using detail::text;

std::string counted(int count, const char* noun) {
    return text(count, ' ', noun, count == 1 ? "" : "s");
}

class Explainer {
public:
    Explainer(std::span<const ir::Node* const> roots, Device device) : for_gpu_(device.is_cuda()) {
        dag_.read(roots, for_gpu_);
        plan_ =
            detail::make_plan(dag_.structure(), for_gpu_ ? cuda::balance_of(device.index()) : ir::Balance{});
        int inputs = 0;
        int temporaries = 0;
        for (const PlannedImage& image : plan_.images) {
            names_.push_back(image.output >= 0 ? text("output ", image.output)
                             : image.is_input  ? text("input ", inputs++)
                                               : text("temporary ", temporaries++));
        }
    }

    Explanation explain(bool with_source) && {
        for (int index = 0; index < std::ssize(plan_.steps); ++index) {
            const detail::Step& step = plan_.steps[index];
            const ir::Node& node = dag_.node(step.vertex);
            const int items = dag_.node(step.items_vertex).items;
            ++(step.is_primitive() ? result_.primitives : result_.kernels);
            result_.text +=
                text(index + 1, ". ",
                     step.is_primitive() ? text("primitive ", ir::name(node.op))
                                         : text("kernel ", step.program.title(), " over ", node.size),
                     step.has_source() ? text(" of ", step.source.title()) : "",
                     items > 1 ? text(", for each of ", items, " items") : "", "\n");
            add_images(index);
            if (with_source && !step.is_primitive())
                result_.text += for_gpu_ ? cuda::source_of(step.program) : step.program.listing();
        }
        result_.text +=
            text(counted(result_.kernels, "kernel"), ", ", counted(result_.primitives, "primitive"), ", ",
                 result_.temporary_bytes, " bytes of temporaries, ", result_.bytes_moved, " bytes moved\n");
        return std::move(result_);
    }

private:
    void add_images(int step) {
        std::size_t freed = 0;
        for (const bool writes : {false, true}) {
            const std::vector<int>& used = plan_.steps[step].images;
            for (const int index : std::set(used.begin(), used.end())) {
                if (index < 0 || (plan_.images[index].written_at == step) != writes) continue;
                const PlannedImage& image = plan_.images[index];
                const ir::Node& node = dag_.node(image.vertex);
                const std::size_t bytes = node.items * detail::image_bytes(node.size, node.type);
                result_.text +=
                    text(writes ? "   writes " : "   reads ", names_[index], ": ",
                         node.items > 1 ? text(node.items, " x ") : "", node.size, " of ", node.type, "\n");
                result_.bytes_moved += bytes;
                if (image.is_input || image.output >= 0) continue;
                if (writes) live_bytes_ += bytes;
                if (image.last_read_at <= step) freed += bytes;
            }
        }
        result_.temporary_bytes = std::max(result_.temporary_bytes, live_bytes_);
        live_bytes_ -= freed;
    }

    bool for_gpu_;
    ir::Dag dag_;
    detail::Plan plan_;
    std::vector<std::string> names_;  ///< Of the plan's images.
    std::size_t live_bytes_ = 0;
    Explanation result_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Explanation& explanation) {
    return out << explanation.text;
}

Explanation explain(std::span<const Expr> values, const ExplainOptions& options) {
    std::vector<const ir::Node*> roots;
    std::vector<Expr> stored;
    for (const Expr& value : values) {
        if (!value.defined()) detail::fail("explain", "the expression is undefined");
        if (value.size().empty() || value.items() == 0) continue;
        const Mat target =
            detail::Formula::StandIns().make(value.size(), value.type(), value.items(),
                                             value.is_scalar() ? Channels::interleaved : options.channels);
        for (detail::Write& write : detail::writes_for(value, target, values.size() == 1))
            roots.push_back(&ir::node_of(stored.emplace_back(std::move(write.value))));
    }
    return Explainer(roots, options.device ? *options.device : default_device()).explain(options.source);
}

}  // namespace pixfuse
