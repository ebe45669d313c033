#pragma once

#include <mutex>

#include "runtime/evaluator.hpp"

namespace pixfuse::detail {

/// What the copies of one Stream share.
class StreamState {
public:
    explicit StreamState(std::shared_ptr<Queue> owned);
    ~StreamState();

    /// The queue. Throws where using it would deadlock or crash: in a callback, or after a fork.
    Queue& queue_for(std::string_view operation) const;

    const std::shared_ptr<Queue> queue;

    std::mutex mutex;  ///< Held for a whole eval. It guards the rest.
    Evaluator evaluator;
    std::vector<Expr> values;
    std::vector<Mat> fresh_targets;
    std::vector<const ir::Node*> roots;
    std::vector<const Mat*> targets;

private:
    const unsigned fork_generation_;
};

Backend& backend_of(Device device);

}  // namespace pixfuse::detail
