#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pixfuse::test {

/// The instructions of the PTX that hold `part`, and that a thread may run more than once.
std::vector<std::string> looped_instructions(const std::string& ptx, std::string_view part);

}  // namespace pixfuse::test
