#include "ir/node.hpp"

#include <algorithm>
#include <new>

#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "core/number.hpp"
#include "core/os.hpp"
#include "core/view.hpp"
#include "memory/storage.hpp"

namespace pixfuse {
namespace {

using detail::Access;
using detail::Node;
using ir::Op;

const Node* share(const Node* node) noexcept {
    if (node != nullptr) node->references.fetch_add(1, std::memory_order_relaxed);
    return node;
}

/// Gives up a reference, and tells whether it was the last. The only owner needs no locked instruction, as
/// nobody else can make a copy.
bool drop(const Node& node) noexcept {
    return node.references.load(std::memory_order_acquire) == 1 ||
           node.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

/// Keeps a thread's dead nodes, so that building the same expression again allocates nothing.
class NodePool {
public:
    /// Its Mat is empty and it has one reference. The other members hold anything.
    static Node* make() {
        NodePool* pool = mine().pool;
        if (pool == nullptr || pool->first_ == nullptr) return make_on_heap();
        --pool->count_;
        return const_cast<Node*>(std::exchange(pool->first_, pool->first_->next));
    }

    /// Frees a node without an owner, and what it alone owned. Not recursive: an expression may be a million
    /// nodes deep.
    static void recycle(const Node* dead) noexcept {
        NodePool* pool = mine().pool;
        for (dead->next = nullptr; dead != nullptr;) {
            auto* node = const_cast<Node*>(std::exchange(dead, dead->next));
            for (const Node* operand : node->in) {
                if (operand == nullptr) break;
                if (drop(*operand)) operand->next = std::exchange(dead, operand);
            }
            if (node->op == Op::load) node->mat = {};
            if (pool == nullptr || pool->count_ >= capacity) {
                delete node;
                continue;
            }
            node->references.store(1, std::memory_order_relaxed);
            node->next = std::exchange(pool->first_, node);
            ++pool->count_;
        }
    }

    ~NodePool() {
        while (first_ != nullptr) delete std::exchange(first_, first_->next);
        mine() = {nullptr, true};  // Expressions that die after this go straight to the heap.
    }

private:
    static constexpr int capacity = 4096;  // Enough for a batch of a hundred pipelines.

    struct Slot {
        NodePool* pool;
        bool ended;
    };

    static Slot& mine() noexcept {
        static thread_local Slot slot{};
        return slot;
    }

    [[gnu::noinline]] static Node* make_on_heap() {
        if (Slot& slot = mine(); slot.pool == nullptr && !slot.ended)
            slot.pool = os::new_for_thread<NodePool>();
        return new Node;
    }

    const Node* first_ = nullptr;
    int count_ = 0;
};

[[gnu::always_inline]] inline Node* make_node(Op op, Type type, ir::Operands operands) {
    int items = 1;
    for (const ir::Operand& operand : operands) {
        if (operand.node != nullptr && operand.node->items != 1)
            items = ir::common_items("batch", items, operand.node->items);
    }
    Node* node = NodePool::make();
    node->op = op;
    node->scalar = node->plain_number = false;
    node->variant = {};
    node->type = type;
    node->size = {1, 1};
    node->items = items;
    node->in = {};
    node->payload = {};
    const Node** slot = node->in.data();
    for (const ir::Operand& operand : operands) {
        const bool donates = operand.temporary != nullptr && operand.temporary->defined();
        *slot++ = donates ? Access::detach(*operand.temporary) : share(operand.node);
    }
    return node;
}

template <class Value>
Expr make_constant(Type type, bool plain_number, Value value_of_channel) {
    Node* node = make_node(Op::constant, type, {});
    Expr result = Access::adopt(node);
    node->scalar = true;
    node->plain_number = plain_number;
    void* elements = node->payload.words.data();
    if (type.channels > ir::Payload::max_elements) {
        // Too many for a kernel's arguments. Nobody can change this image, so no call has to wait for it.
        auto storage = std::make_shared<detail::Storage>(detail::allocate_host(size_of(type)));
        node->op = Op::load;
        node->mat = Access::make_mat(std::move(storage), {1, 1}, type, Memory::pinned, Device::cpu());
        elements = detail::address_of(node->mat);
    }
    for (int c = 0; c < type.channels; ++c)
        detail::write_element(elements, c, type.depth, value_of_channel(c));
    return result;
}

const Node& defined_node(const Expr& expr) {
    if (!expr.defined()) detail::fail("Expr", "the expression is undefined");
    return ir::node_of(expr);
}

bool is_mask(const Node& node) {
    return node.op == Op::mask || node.op == Op::inside || node.op == Op::equal || node.op == Op::less ||
           node.op == Op::less_equal;
}

/// False if the node is anything but loads of one channel, and joins of those.
bool list_planes(const Node& node, std::vector<const Mat*>& planes) {
    if (node.op == Op::load && !node.scalar && node.type.channels == 1) {
        planes.push_back(&node.mat);
        return true;
    }
    return node.op == Op::join && std::ranges::all_of(node.in, [&](const Node* part) {
               return part == nullptr || list_planes(*part, planes);
           });
}

}  // namespace

int ir::common_items(std::string_view operation, int a, int b) {
    if (a != b && a != 1 && b != 1) detail::fail(operation, "counts of items differ (", a, " and ", b, ")");
    return a == 1 ? b : a;
}

Expr ir::load(Mat&& image) {
    if (image.planar()) {
        std::vector<Expr> planes;
        planes.reserve(image.channels());
        for (int c = 0; c < image.channels(); ++c) planes.push_back(load(image.plane(c)));
        return join(planes);
    }
    Node* node = make_node(Op::load, image.type(), {});
    node->items = image.items();
    node->size = image.size();
    node->mat = std::move(image);
    return Access::adopt(node);
}

std::optional<Mat> ir::planar_image(const Node& node) {
    using detail::View;
    std::vector<const Mat*> planes;
    if (node.op != Op::join || !list_planes(node, planes) || planes[0]->empty()) return {};
    const Mat& first = *planes[0];
    const View model = View::of(first);
    if (View::of(*planes[1]).begin() < model.item(0).end()) return {};
    const std::size_t step = View::of(*planes[1]).begin() - model.begin();
    for (std::size_t c = 1; c < planes.size(); ++c) {
        View view = View::of(*planes[c]);
        if (view.begin() != model.begin() + c * step) return {};
        view.data = model.data;
        if (view != model || planes[c]->memory() != first.memory() || planes[c]->device() != first.device() ||
            Access::storage(*planes[c]) != Access::storage(first))
            return {};
    }
    return Access::from_planes(first, node.type.channels, step);
}

Expr::Expr(const Mat& image) : Expr(ir::load(Mat(image))) {}
Expr::Expr(const Scalar& scalar) : Expr(ir::constant(scalar, Depth::f64, true)) {}
Expr::Expr(const Expr& other) noexcept : node_(share(other.node_)) {}
Expr::~Expr() {
    if (node_ != nullptr && drop(*node_)) NodePool::recycle(node_);
}

bool Expr::is_scalar() const {
    return defined_node(*this).scalar;
}
Size Expr::size() const {
    return defined_node(*this).size;
}
int Expr::items() const {
    return defined_node(*this).items;
}
Type Expr::type() const {
    return defined_node(*this).type;
}

Expr ir::make_image(Op op, Size size, Type type, Operands operands, Variant variant, const Payload& payload) {
    Node* node = make_node(op, type, operands);
    node->size = size;
    node->variant = variant;
    node->payload = payload;
    return Access::adopt(node);
}

Expr ir::make_scalar(Op op, Type type, Operands operands, const Payload& payload, Variant variant) {
    Node* node = make_node(op, type, operands);
    node->variant = variant;
    node->payload = payload;
    node->scalar = true;
    return Access::adopt(node);
}

Expr ir::pixelwise(Op op, Depth depth, Operands operands, int channels, Variant variant) {
    Node* node = make_node(op, {depth, channels}, operands);
    node->scalar = true;
    node->variant = variant;
    for (const Node* operand : node->in) {
        if (operand == nullptr) break;
        if (channels == 0) node->type.channels = std::max(node->type.channels, operand->type.channels);
        if (node->scalar && !operand->scalar) {
            node->scalar = false;
            node->size = operand->size;
        }
    }
    return Access::adopt(node);
}

std::vector<Expr> ir::primitive(Op op, std::span<const Expr> operands, std::span<const ResultShape> results,
                                Variant variant, const Payload& payload) {
    std::vector<Expr> in(operands.begin(), operands.end());
    while (in.size() > max_operands) {
        const auto last = in.end() - max_operands;
        *last = make_scalar(Op::more_operands, Depth::u8, {last[0], last[1], last[2], last[3]});
        in.erase(last + 1, in.end());
    }
    in.resize(max_operands);
    std::vector<Expr> made{
        make_image(op, results[0].size, results[0].type, {in[0], in[1], in[2], in[3]}, variant, payload)};
    for (int index = 1; index < std::ssize(results); ++index) {
        made.push_back(make_image(Op::later_result, results[index].size, results[index].type, {made[0]},
                                  Variant::with_result_index(index)));
    }
    return made;
}

Expr ir::constant(const Scalar& values, Depth depth, bool plain_number) {
    const auto numbers = values.values();
    return make_constant({depth, values.channels()}, plain_number, [numbers](int c) { return numbers[c]; });
}

Expr ir::weight_chain(std::span<const double> values, Depth depth, std::size_t links) {
    const std::size_t per_link = sizeof(Payload) / size_of(depth);
    Expr chain;
    for (std::size_t link = std::max(links, detail::divide_up(values.size(), per_link)); link-- > 0;) {
        Payload payload;
        for (std::size_t i = link * per_link; i < std::min((link + 1) * per_link, values.size()); ++i)
            detail::write_element(payload.words.data(), static_cast<int>(i % per_link), depth, values[i]);
        chain = make_scalar(Op::weights, depth, {std::move(chain)}, payload);
    }
    return chain;
}

std::optional<Scalar> ir::literal(const Expr& x) {
    const Node& node = node_of(x);
    if (!is_literal(node)) return {};
    std::array<double, max_channels> values;  // NOLINT(*-member-init): only the first few are used
    for (int c = 0; c < node.type.channels; ++c) values[c] = literal_at(node, c);
    return Scalar(std::span<const double>(values.data(), node.type.channels));
}

Expr ir::shared(const Node& node) noexcept {
    return Access::adopt(share(&node));
}

Expr ir::operand_of(const Expr& x, int index) {
    return Access::adopt(share(node_of(x).in[index]));
}

Expr ir::with_operands(const Node& node, const std::array<const Node*, max_operands>& operands) {
    return reshaped(node, operands, node.size, node.type, node.items);
}

Expr ir::with_items(const Expr& x, int items) {
    if (x.items() == items) return x;
    const Expr same = apply(Op::bit_or, {x, x});
    return reshaped(node_of(same), node_of(same).in, x.size(), x.type(), items);
}

Expr ir::reshaped(const Node& node, const std::array<const Node*, max_operands>& operands, Size size,
                  Type type, int items) {
    Node* copy = make_node(node.op, type, {});
    copy->scalar = node.scalar;
    copy->variant = node.variant;
    copy->size = size;
    copy->items = items;
    copy->payload = node.payload;
    std::transform(operands.begin(), operands.end(), copy->in.begin(), share);
    return Access::adopt(copy);
}

Expr ir::reindex(const Expr& x, Mapping mapping, Size size, int left, int top) {
    const SourceRect source_rect{left, top, x.size().width, x.size().height};
    return make_image(Op::reindex, size, x.type(), {x}, mapping, Payload::of(source_rect));
}

Expr ir::convert(Expr x, Depth depth) {
    const Node& node = node_of(x);
    if (node.type.depth == depth && !node.plain_number) return x;
    if (is_literal(node))
        return make_constant({depth, node.type.channels}, false, [&](int c) { return literal_at(node, c); });
    if (widens(node)) return convert(operand_of(x, 0), depth);
    return pixelwise(Op::convert, depth, {std::move(x)});
}

Expr ir::mask(Expr x, Depth depth) {
    const Node& node = node_of(x);
    if (is_mask(node) && node.type.depth == depth) return x;
    if (node.op == Op::mask) return mask(operand_of(x, 0), depth);
    return pixelwise(Op::mask, depth, {std::move(x)});
}

Expr ir::pick(const Expr& x, int first, int count) {
    const Node& node = node_of(x);
    if (count == node.type.channels) return x;
    if (is_literal(node))
        return make_constant({node.type.depth, count}, false,
                             [&](int c) { return literal_at(node, first + c); });
    if (node.op == Op::pick) return pick(operand_of(x, 0), first + node.variant.first_channel(), count);
    if (node.op == Op::join) {
        int start = 0;
        for (int i = 0; i < max_operands && node.in[i] != nullptr; start += node.in[i++]->type.channels) {
            const Node& part = *node.in[i];
            if (part.scalar == node.scalar && part.items == node.items && first >= start &&
                first + count <= start + part.type.channels) {
                return pick(operand_of(x, i), first - start, count);
            }
        }
    }
    return pixelwise(Op::pick, node.type.depth, {x}, count, Variant::with_first_channel(first));
}

Expr ir::join(std::span<const Expr> parts) {
    if (parts.size() == 1) return parts.front();
    // A balanced tree, so that the planner can cut it into few kernels.
    const auto share_of_each = detail::divide_up<std::size_t>(parts.size(), max_operands);
    std::array<Expr, max_operands> groups;
    int channels = 0;
    for (Expr& group : groups) {
        if (parts.empty()) break;
        const std::size_t count = std::min(share_of_each, parts.size());
        group = join(parts.first(count));
        channels += group.channels();
        parts = parts.subspan(count);
    }
    return pixelwise(Op::join, groups[0].depth(), {groups[0], groups[1], groups[2], groups[3]}, channels);
}

}  // namespace pixfuse
