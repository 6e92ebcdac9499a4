// Data augmentation. A model that was fitted to samples does better on more of their kind than on
// what users really send, and these shifted copies stand in for that. Each function gives the same
// result for the same seed, and stays within the range of the values that it was given.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tensorpress {

// Swaps a quarter of the tokens for random ones below `vocabulary`. Those among `kept` stay.
std::vector<int32_t> swapTokens(std::vector<int32_t> tokens, const std::vector<int32_t>& kept,
                                int32_t vocabulary, uint32_t seed);

// For values of no known kind: takes a few of them from the same places of another sample.
std::vector<float> swapValues(std::vector<float> values, const std::vector<float>& other,
                              uint32_t seed);

// Zooms in or out, which also blurs; changes each channel's contrast and level; adds noise.
// `values` holds whole pictures, with their channels first or last.
std::vector<float> shiftPictures(const std::vector<float>& values, size_t height, size_t width,
                                 size_t channels, bool areChannelsLast, uint32_t seed);

// Stretches both axes, which changes speed and pitch; changes the level; adds noise. Padding stays.
std::vector<float> shiftSpectrograms(const std::vector<float>& values, size_t rows, size_t columns,
                                     uint32_t seed);

// Plays faster or slower, changes the level, and adds noise. Padding stays.
std::vector<float> shiftWaveforms(const std::vector<float>& values, size_t length, uint32_t seed);

// Whether `other` differs from `values` by less than a hundredth of how those differ among
// themselves. The two have one size.
bool areNearlyEqual(const std::vector<float>& values, const std::vector<float>& other);

}  // namespace tensorpress
