#include "internal/ptx.hpp"

#include <map>
#include <sstream>

namespace pixfuse::test {
namespace {

/// The lines of PTX, and which may follow which.
class ControlFlow {
public:
    explicit ControlFlow(const std::string& ptx) {
        std::istringstream text(ptx);
        for (std::string line; std::getline(text >> std::ws, line);) {
            if (line.ends_with(':')) labels_[line.substr(0, line.size() - 1)] = lines.size();
            lines.push_back(line);
        }
    }

    bool can_return_to(std::size_t start) const {
        std::vector<bool> seen(lines.size());
        std::vector<std::size_t> pending = successors(start);
        while (!pending.empty() && !seen[start]) {
            const std::size_t index = pending.back();
            pending.pop_back();
            if (seen[index]) continue;
            seen[index] = true;
            for (const std::size_t next : successors(index)) pending.push_back(next);
        }
        return seen[start];
    }

    std::vector<std::string> lines;

private:
    /// A branch is `bra LABEL;`. One that starts with a predicate, as in `@%p1 bra LABEL;`, may be passed
    /// over.
    std::vector<std::size_t> successors(std::size_t index) const {
        const std::string& line = lines[index];
        const bool always_leaves = line.starts_with("bra") || line.starts_with("ret;");
        std::vector<std::size_t> next;
        if (!always_leaves && index + 1 < lines.size()) next.push_back(index + 1);
        if (line.starts_with("bra") || (line.starts_with('@') && line.find(" bra") != std::string::npos)) {
            const std::size_t label = line.find('$');
            next.push_back(labels_.at(line.substr(label, line.find(';') - label)));
        }
        return next;
    }

    std::map<std::string, std::size_t> labels_;
};

}  // namespace

std::vector<std::string> looped_instructions(const std::string& ptx, std::string_view part) {
    const ControlFlow flow(ptx);
    std::vector<std::string> found;
    for (std::size_t index = 0; index < flow.lines.size(); ++index) {
        if (flow.lines[index].find(part) != std::string::npos && flow.can_return_to(index))
            found.push_back(flow.lines[index]);
    }
    return found;
}

}  // namespace pixfuse::test
