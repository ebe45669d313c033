#pragma once
#include "cuda/launcher.hpp"
namespace pixfuse::cuda { struct Primitives { explicit Primitives(Launcher&){} void run(const detail::PrimitiveCall&){} void release_memory(){} }; }
