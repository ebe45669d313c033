#pragma once
#include "runtime/backend.hpp"
namespace pixfuse::cpu { inline void run_primitive(const detail::PrimitiveCall&){} }
