#include "tensor/half.h"

namespace tensorpress {

void widenFloat16(Bytes halves, MutableBytes floats) {
  mapGroups<kVecBytes, 2 * kVecBytes>(halves, floats,
                                      [](const uint8_t* from, uint8_t* to) TP_INLINE {
                                        storePair(to, widenFloat16(loadVec(from)));
                                      });
}

void widenBFloat16(Bytes halves, MutableBytes floats) {
  mapGroups<kVecBytes, 2 * kVecBytes>(halves, floats,
                                      [](const uint8_t* from, uint8_t* to) TP_INLINE {
                                        storePair(to, widenBFloat16(loadVec(from)));
                                      });
}

void narrowFloat16(Bytes floats, MutableBytes halves) {
  mapGroups<2 * kVecBytes, kVecBytes>(floats, halves,
                                      [](const uint8_t* from, uint8_t* to) TP_INLINE {
                                        storeVec(to, narrowFloat16(loadPair(from)));
                                      });
}

void narrowBFloat16(Bytes floats, MutableBytes halves) {
  mapGroups<2 * kVecBytes, kVecBytes>(floats, halves,
                                      [](const uint8_t* from, uint8_t* to) TP_INLINE {
                                        storeVec(to, narrowBFloat16(loadPair(from)));
                                      });
}

}  // namespace tensorpress
