// Zstandard, for headers, graphs and anything else that repeats.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "code/encoders.h"

namespace tensorpress {

void encodeLz(Bytes data, LzEffort effort, Writer& out) {
  static ZSTD_CCtx* const context = ZSTD_createCCtx();
  // Spelled out, since the build leaves out the match finders that most levels would pick.
  const bool quick = effort == LzEffort::Quick;
  ZSTD_CCtx_setParameter(context, ZSTD_c_strategy, quick ? ZSTD_fast : ZSTD_lazy2);
  ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, quick ? 7 : 4);
  ZSTD_CCtx_setParameter(context, ZSTD_c_searchLog, 4);
  ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, quick ? 17 : 19);
  ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 21);
  // Left alone, this is chosen by the processor's instruction set, and changes the output.
  ZSTD_CCtx_setParameter(context, ZSTD_c_useRowMatchFinder, ZSTD_ps_enable);
  ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, 0);
  const Buffer<> coded(ZSTD_compressBound(data.size()));
  const size_t size = ZSTD_compress2(context, coded.data(), coded.size(), data.data(), data.size());
  if (ZSTD_isError(size) != 0) return encodeStored(data, out);
  out.write(Codec::Lz);
  out.varint(size);
  out.append(coded.first(size));
}

Status decodeLz(BlockReader& in, MutableBytes out) {
  static ZSTD_DCtx* const context = ZSTD_createDCtx();
  const Bytes coded = in.take(in.varint());
  const size_t size = ZSTD_decompress_usingDict(context, out.data(), out.size(), coded.data(),
                                                coded.size(), nullptr, 0);
  return size == out.size() ? Status{} : corrupt("a Zstandard block is damaged");
}

}  // namespace tensorpress
