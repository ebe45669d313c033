#include "ir/graph.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/fail.hpp"
#include "core/view.hpp"

namespace pixfuse::ir {
namespace {

static_assert(std::has_unique_object_representations_v<Vertex>);

/// Below this many, looking through the nodes is quicker than hashing them.
constexpr std::size_t few_nodes = 24;

std::uint32_t scramble(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash * 0x9E3779B97F4A7C15ULL >> 32);
}

std::uint64_t hash_of(Size size) {
    return std::uint64_t{static_cast<unsigned>(size.width)} << 31 ^ size.height;
}

std::uint64_t hash_of(const Node& node) {
    if (node.op != Op::load) return reinterpret_cast<std::uintptr_t>(&node);
    return reinterpret_cast<std::uintptr_t>(node.mat.data()) + hash_of(node.size);
}

[[gnu::always_inline]] inline bool same(const Node& a, const Node& b) {
    return &a == &b || (a.op == Op::load && b.op == Op::load && a.mat.data() == b.mat.data() &&
                        a.mat.memory() == b.mat.memory() &&
                        detail::Access::storage(a.mat) == detail::Access::storage(b.mat) &&
                        detail::View::of(a.mat) == detail::View::of(b.mat));
}

}  // namespace

std::uint64_t Structure::fingerprint() const noexcept {
    return XXH3_64bits(vertices.data(), vertices.size() * sizeof(Vertex)) +
           XXH3_64bits(roots.data(), roots.size() * sizeof(roots[0]));
}

bool Structure::operator==(const Structure& other) const noexcept {
    return roots == other.roots && vertices.size() == other.vertices.size() &&
           std::memcmp(vertices.data(), other.vertices.data(), vertices.size() * sizeof(Vertex)) == 0;
}

void Graph::Index::clear() noexcept {
    ++generation_;
    count_ = 0;
}

template <class Matches>
int Graph::Index::find(std::uint64_t hash, Matches matches) const {
    const std::uint32_t short_hash = scramble(hash);
    for (std::size_t i = short_hash;; ++i) {
        const Slot& slot = slots_[i & (slots_.size() - 1)];
        if (slot.generation != generation_) return -1;
        if (slot.hash == short_hash && matches(slot.index)) return slot.index;
    }
}

void Graph::Index::insert(std::uint64_t hash, int index) {
    if (++count_ * 2 > slots_.size()) {
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
            if (slot.generation == generation_) place(slot);
        }
    }
    place({generation_, scramble(hash), index});
}

void Graph::Index::place(Slot slot) noexcept {
    std::size_t i = slot.hash;
    while (slots_[i & (slots_.size() - 1)].generation == generation_) ++i;
    slots_[i & (slots_.size() - 1)] = slot;
}

int Graph::find(const Node& node) const {
    if (nodes_.size() < few_nodes) {
        // Backwards, as an operand is usually the node before.
        for (auto vertex = static_cast<int>(nodes_.size()); vertex-- > 0;) {
            if (same(*nodes_[vertex], node)) return vertex;
        }
        return -1;
    }
    return vertex_index_.find(hash_of(node), [&](int vertex) { return same(*nodes_[vertex], node); });
}

int Graph::size_class(Size size) {
    if (!sizes_.empty() && sizes_.back() == size) return static_cast<int>(sizes_.size()) - 1;
    int index = size_index_.find(hash_of(size), [&](int i) { return sizes_[i] == size; });
    if (index < 0) {
        index = static_cast<int>(sizes_.size());
        sizes_.push_back(size);
        size_index_.insert(hash_of(size), index);
    }
    return index;
}

void Graph::read(std::span<const Node* const> roots, bool for_gpu) {
    const auto resolve = [for_gpu](const Node* node) {
        return node->op == Op::by_device ? node->in[for_gpu ? 0 : 1] : node;
    };
    structure_.vertices.clear();
    structure_.roots.clear();
    nodes_.clear();
    sizes_.clear();
    vertex_index_.clear();
    size_index_.clear();
    int indexed = 0;
    for (const Node* root : roots) {
        root = resolve(root);
        pending_.clear();
        if (find(*root) < 0) pending_.push_back(root);
        while (!pending_.empty()) {
            const Node& node = *pending_.back();
            std::array<std::int32_t, max_operands> in{-1, -1, -1, -1};
            for (int i = 0; i < max_operands && node.in[i] != nullptr && pending_.back() == &node; ++i) {
                in[i] = find(*resolve(node.in[i]));
                if (in[i] < 0) pending_.push_back(resolve(node.in[i]));
            }
            if (pending_.back() != &node) continue;
            pending_.pop_back();
            if (nodes_.size() == max_nodes)
                detail::fail("eval", "the expressions have more than ", max_nodes, " nodes");
            nodes_.push_back(&node);
            for (; nodes_.size() >= few_nodes && indexed < std::ssize(nodes_); ++indexed)
                vertex_index_.insert(hash_of(*nodes_[indexed]), indexed);
            structure_.vertices.push_back({node.op, node.type.depth,
                                           static_cast<std::uint16_t>(node.type.channels), node.detail,
                                           node.scalar, node.scalar ? -1 : size_class(node.size), in});
        }
        structure_.roots.push_back(find(*root));
    }
}

}  // namespace pixfuse::ir
