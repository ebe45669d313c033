#pragma once

#include <span>
#include <vector>

#include "ir/node.hpp"

namespace pixfuse::ir {

/// A node's structure, without its size, pointers or values. It has no padding, so it hashes as bytes.
struct Vertex {
    Op op;
    Depth depth;
    std::uint16_t channels : 10;
    std::uint16_t batch_class : 6;  ///< Equal for nodes with as many items; 0 for one.
    Variant variant;
    std::int32_t size_class;                    ///< Equal for nodes of equal size; -1 for scalars.
    std::array<std::int32_t, max_operands> in;  ///< Earlier vertices, or -1.

    Type type() const noexcept { return {depth, channels}; }
    bool is_scalar() const noexcept { return size_class < 0; }
};

/// The vertex's operands in order, with those that a more_operands holds in its place.
std::vector<int> all_operands(const std::vector<Vertex>& vertices, int vertex);

/// Everything that a plan depends on.
struct Structure {
    std::vector<Vertex> vertices;
    std::vector<std::int32_t> roots;
    bool for_gpu = false;

    std::uint64_t fingerprint() const noexcept;
    bool operator==(const Structure& other) const noexcept;
};

/// The nodes of some expressions, as a list with operands first. Reading again reuses the memory.
class Dag {
public:
    /// The nodes must outlive the use of the Dag. Loads of the same pixels become one vertex.
    void read(std::span<const Node* const> roots, bool for_gpu);

    const Structure& structure() const noexcept { return structure_; }
    std::span<const Node* const> nodes() const noexcept { return nodes_; }
    const Node& node(int vertex) const noexcept { return *nodes_[vertex]; }

private:
    /// A hash table of indices, which is emptied in constant time.
    class Index {
    public:
        void clear() noexcept;
        /// The index stored under `hash` for which `matches` holds, or -1.
        template <class Matches>
        int find(std::uint64_t hash, Matches matches) const;
        void insert(std::uint64_t hash, int index);

    private:
        struct Slot {
            std::uint64_t generation;
            std::uint32_t hash;
            int index;
        };
        void place(Slot slot) noexcept;
        void grow();

        std::vector<Slot> slots_ = std::vector<Slot>(64);
        std::size_t last_slot_ = 63;
        std::uint64_t generation_ = 1;
        std::size_t count_ = 0;
    };

    /// A node whose operands are being read.
    struct Visit {
        const Node* node;
        bool may_recur;
        int operands_read;
        std::array<std::int32_t, max_operands> in;
    };

    /// The node's vertex; or -1, if its visit has begun.
    int enter(const Node* node, bool for_gpu);
    int append(const Visit& visit);
    int size_class(Size size);
    std::uint16_t batch_class(int items);

    Structure structure_;
    std::vector<const Node*> nodes_;
    std::vector<Visit> pending_;
    std::vector<Size> sizes_;
    std::vector<int> batch_counts_;
    Index vertex_index_;
    Index size_index_;
};

}  // namespace pixfuse::ir
