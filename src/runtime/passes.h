// The passes, each of which looks at one node at a time. None changes what a graph computes, beyond
// rounding, and a graph runs without any of them.
#pragma once

#include "runtime/rewrite.h"

namespace tensorpress::runtime {

// `skipped` has the names of passes to leave out, apart by commas.
void optimize(Program& program, std::string_view skipped);

// fold.cpp
void bypassIdentity(Node& node, PanelPool& pool);
void foldConstants(Node& node, PanelPool& pool);
// The same, but 8-bit weights stay integers for the pass after it.
void foldAroundCodes(Node& node, PanelPool& pool);

// fuse_quantized.cpp
void fuseDynamicQuantization(Node& node, PanelPool& pool);
void fuseTokenScaling(Node& node, PanelPool& pool);
void keepWeightsAsIntegers(Node& node, PanelPool& pool);

// fuse_activations.cpp
void fuseActivations(Node& node, PanelPool& pool);
void fuseIntoLayers(Node& node, PanelPool& pool);

// fuse_transformer.cpp
void fuseNormalization(Node& node, PanelPool& pool);
void fuseAttention(Node& node, PanelPool& pool);
void extendCachesInPlace(Node& node, PanelPool& pool);

}  // namespace tensorpress::runtime
