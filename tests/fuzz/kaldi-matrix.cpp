// The kernels, on any header and any values. tests/js/fuzz.test.js has the archive's parser.
#include "code/kaldi.h"
#include "fuzz.h"

void tensorpress::fuzz(Reader in) {
  auto range = in.read<kaldi::Range>();
  std::vector<kaldi::ColumnHeader> headers(in.read() % 20 + 1);
  for (auto& header : headers) header = in.read<kaldi::ColumnHeader>();
  const size_t rows = in.rest().size() / 4 / headers.size();
  if (rows == 0) return;
  std::vector<float> values(rows * headers.size());
  auto codes = copyOf(in.rest().first(values.size()));
  auto wideCodes = copyOf(in.rest().first(2 * values.size()));
  kaldi::decodeColumns(range, headers, codes.data(), rows, values.data());
  kaldi::decodeUniform(range, codes, 1, values.data());
  kaldi::decodeUniform(range, wideCodes, 2, values.data());

  for (float& value : values) value = in.read<float>();
  kaldi::Bounds bounds;
  if (!kaldi::widenBounds(values, bounds).ok() || !kaldi::rangeOf(bounds, range).ok()) return;
  kaldi::encodeUniform(range, values, 1, codes.data());
  kaldi::encodeUniform(range, values, 2, wideCodes.data());
  kaldi::encodeColumns(range, values.data(), rows, headers, codes.data());
  for (const auto& header : headers)
    require(std::ranges::adjacent_find(header, std::greater_equal{}) == header.end());
}
