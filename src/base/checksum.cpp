#include "base/checksum.h"

// xxHash reaches wasm SIMD through this header, which it would include with C linkage.
#ifdef __wasm_simd128__
#include <arm_neon.h>
#endif

#define XXH_INLINE_ALL
#define XXH_NO_STREAM
#include <xxhash.h>

namespace tensorpress {

uint64_t checksum(Bytes bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace tensorpress
