#pragma once

#include "runtime/graph.h"

namespace tensorpress::runtime {

// Works out when each value can be freed, and which depend only on shapes and so can be kept.
void plan(Program& program);

// Whether a run must let go of it: it is the graph's own, and neither a constant nor kept.
bool isTemporary(const Value& value, const Graph& graph);

}  // namespace tensorpress::runtime
