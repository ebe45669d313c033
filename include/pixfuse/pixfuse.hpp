#pragma once

// The whole native API.
#include <pixfuse/arithmetic.hpp>
#include <pixfuse/batch.hpp>
#include <pixfuse/cache.hpp>
#include <pixfuse/channels.hpp>
#include <pixfuse/color.hpp>
#include <pixfuse/diagnostics.hpp>
#include <pixfuse/error.hpp>
#include <pixfuse/eval.hpp>
#include <pixfuse/explain.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/fused_scope.hpp>
#include <pixfuse/graph.hpp>
#include <pixfuse/integrals.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/logic.hpp>
#include <pixfuse/matrix.hpp>
#include <pixfuse/morphology.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/polar.hpp>
#include <pixfuse/reductions.hpp>
#include <pixfuse/resize.hpp>
#include <pixfuse/signal.hpp>
#include <pixfuse/tables.hpp>
#include <pixfuse/warping.hpp>
