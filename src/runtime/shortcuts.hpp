#pragma once

#include <pixfuse/detail/call_name.hpp>

#include "runtime/job.hpp"

namespace pixfuse::detail {

/// The jobs of recent calls, without their images. On a small image, or for a long formula, building and
/// reading the expression again would take longer than the launches.
class Shortcuts {
public:
    /// Keeps the job that the call came to, if it can stand for the call. It may displace another.
    bool keep(const CallName& call, const Job& job);

    /// Calls `run` with the job of that name, on the name's images. False if none is kept.
    template <class Run>
    bool repeat(const CallName& call, const Run& run) {
        Shortcut* known = find(call);
        if (known == nullptr) return false;
        struct Cleanup {
            std::vector<Mat>& parts;
            ~Cleanup() { parts.clear(); }
        } const lets_go_of_pixels{parts_};
        run(job_of(*known, call));
        return true;
    }

private:
    /// Where an input of a plan lies.
    struct Source {
        int image = -1;  ///< Of the call's. -1 for a constant, and for what is no input.
        std::optional<Offset> part;
        Mat constant;
    };

    struct Shortcut {
        std::size_t word_count = 0;  ///< 0 while it is unused.
        std::uint32_t sharing = 0;
        std::array<std::uint64_t, CallName::max_words> words{};
        RecentPlan planned;
        /// By vertex: copies without operands or pixels, of those nodes that the plan names.
        std::vector<const ir::Node*> nodes;
        std::vector<Expr> copies;
        std::vector<Source> sources;  ///< For each of the plan's images.
    };

    static std::optional<Source> source_of(const ir::Node& load, const CallName& call);
    static void copy_nodes(const Job& job, Shortcut& shortcut);
    Shortcut* find(const CallName& call) noexcept;
    Job job_of(Shortcut& shortcut, const CallName& call);

    std::vector<Shortcut> slots_;  ///< Empty until one is needed.
    std::vector<const Mat*> inputs_;
    std::vector<Mat> parts_;
};

/// Whether no two outputs of the call overlap.
bool has_outputs_apart(const CallName& call) noexcept;

}  // namespace pixfuse::detail
