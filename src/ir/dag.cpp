#include "ir/dag.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "core/view.hpp"

namespace pixfuse::ir {
namespace {

static_assert(std::has_unique_object_representations_v<Vertex>);

constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

std::uint32_t scramble(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash * golden_ratio >> 32);
}

std::uint64_t hash_of(Size size) {
    return std::uint64_t{static_cast<unsigned>(size.width)} << 31 ^ size.height;
}

std::uint64_t hash_of(const Node& node) {
    if (node.op != Op::load) return reinterpret_cast<std::uintptr_t>(&node);
    return reinterpret_cast<std::uintptr_t>(detail::address_of(node.mat)) + hash_of(node.size);
}

[[gnu::always_inline]] inline bool same(const Node& a, const Node& b) {
    return &a == &b ||
           (a.op == Op::load && b.op == Op::load && detail::address_of(a.mat) == detail::address_of(b.mat) &&
            a.mat.memory() == b.mat.memory() &&
            detail::Access::storage(a.mat) == detail::Access::storage(b.mat) &&
            detail::View::of(a.mat) == detail::View::of(b.mat));
}

}  // namespace

std::vector<int> all_operands(const std::vector<Vertex>& vertices, int vertex) {
    std::vector<int> operands;
    for (;; operands.pop_back()) {
        std::ranges::copy_if(vertices[vertex].in, std::back_inserter(operands),
                             [](int in) { return in >= 0; });
        if (operands.empty() || vertices[operands.back()].op != Op::more_operands) return operands;
        vertex = operands.back();
    }
}

// A collision only costs a new plan, and a call on a small image can't afford a hash of quality.
std::uint64_t Structure::fingerprint() const noexcept {
    std::uint64_t hash = 0;
    const auto mix = [&hash](std::uint64_t word) { hash = (std::rotl(hash, 29) + word) * golden_ratio; };
    for (const Vertex& vertex : vertices) {
        const auto words = std::bit_cast<std::array<std::uint64_t, 4>>(vertex);
        mix(words[0] + words[1] * golden_ratio);
        mix(words[2] + std::rotl(words[3], 16));
    }
    for (const std::int32_t root : roots) mix(root);
    return hash;
}

bool Structure::operator==(const Structure& other) const noexcept {
    return for_gpu == other.for_gpu && roots == other.roots && vertices.size() == other.vertices.size() &&
           std::memcmp(vertices.data(), other.vertices.data(), vertices.size() * sizeof(Vertex)) == 0;
}

void Dag::Index::clear() noexcept {
    ++generation_;
    count_ = 0;
}

template <class Matches>
int Dag::Index::find(std::uint64_t hash, Matches matches) const {
    const std::uint32_t short_hash = scramble(hash);
    for (std::size_t i = short_hash;; ++i) {
        const Slot& slot = slots_[i & last_slot_];
        if (slot.generation != generation_) return -1;
        if (slot.hash == short_hash && matches(slot.index)) return slot.index;
    }
}

inline void Dag::Index::insert(std::uint64_t hash, int index) {
    if (++count_ * 2 > last_slot_) grow();
    place({generation_, scramble(hash), index});
}

[[gnu::noinline]] void Dag::Index::grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 4));
    last_slot_ = slots_.size() - 1;
    for (const Slot& slot : old) {
        if (slot.generation == generation_) place(slot);
    }
}

inline void Dag::Index::place(Slot slot) noexcept {
    std::size_t i = slot.hash;
    while (slots_[i & last_slot_].generation == generation_) ++i;
    slots_[i & last_slot_] = slot;
}

[[gnu::always_inline]] inline int Dag::size_class(Size size) {
    if (sizes_.empty()) sizes_.push_back(size);
    if (sizes_.front() == size) return 0;
    int index = size_index_.find(hash_of(size), [&](int i) { return sizes_[i] == size; });
    if (index < 0) {
        index = static_cast<int>(sizes_.size());
        sizes_.push_back(size);
        size_index_.insert(hash_of(size), index);
    }
    return index;
}

std::uint16_t Dag::batch_class(int items) {
    constexpr std::size_t most_counts = 63;
    const std::size_t index = std::ranges::find(batch_counts_, items) - batch_counts_.begin();
    if (index == most_counts)
        detail::fail("eval", "the batches have more than ", most_counts, " different counts");
    if (index == batch_counts_.size()) batch_counts_.push_back(items);
    return static_cast<std::uint16_t>(index + 1);
}

[[gnu::always_inline]] inline int Dag::append(const Visit& visit) {
    const Node& node = *visit.node;
    const auto vertex = static_cast<int>(nodes_.size());
    if (vertex == max_nodes) detail::fail("eval", "the expressions have more than ", max_nodes, " nodes");
    nodes_.push_back(&node);
    if (visit.may_recur) vertex_index_.insert(hash_of(node), vertex);
    structure_.vertices.push_back({node.op, node.type.depth, static_cast<std::uint16_t>(node.type.channels),
                                   node.items == 1 ? std::uint16_t{0} : batch_class(node.items), node.variant,
                                   node.scalar ? -1 : size_class(node.size), visit.in});
    return vertex;
}

[[gnu::always_inline]] inline int Dag::enter(const Node* node, bool for_gpu) {
    // Other threads may change the count, but it includes every path that leads here.
    bool may_recur = node->references.load(std::memory_order_relaxed) > 1;
    while (node->op == Op::by_device) {
        node = node->in[for_gpu ? 0 : 1];
        may_recur = true;
    }
    may_recur |= node->op == Op::load;
    if (may_recur) {
        const int known =
            vertex_index_.find(hash_of(*node), [&](int vertex) { return same(*nodes_[vertex], *node); });
        if (known >= 0) return known;
    }
    const Visit visit{node, may_recur, 0, {-1, -1, -1, -1}};
    if (node->in[0] == nullptr) return append(visit);
    pending_.push_back(visit);
    return -1;
}

void Dag::read(std::span<const Node* const> roots, bool for_gpu) {
    structure_.vertices.clear();
    structure_.roots.clear();
    structure_.for_gpu = for_gpu;
    nodes_.clear();
    pending_.clear();
    sizes_.clear();
    batch_counts_.clear();
    vertex_index_.clear();
    size_index_.clear();
    for (const Node* next : roots) {
        int vertex = -1;
        for (;;) {
            if (next != nullptr) {
                vertex = enter(next, for_gpu);
            } else {
                vertex = append(pending_.back());
                pending_.pop_back();
            }
            if (pending_.empty()) break;
            Visit& visit = pending_.back();
            if (vertex >= 0) visit.in[visit.operands_read++] = vertex;
            next = visit.operands_read < max_operands ? visit.node->in[visit.operands_read] : nullptr;
        }
        structure_.roots.push_back(vertex);
    }
}

}  // namespace pixfuse::ir
