#include "analyse/survey.h"
#include "base/crc32.h"
#include "code/change.h"
#include "frame/frame.h"
#include "piece.h"
#include "quantize/piece.h"

namespace tensorpress {
namespace {

struct Surveyed {
  int finding;
  double exactBytes;
  bool suitsTrellis;
  std::vector<float> peaks;
};

}  // namespace

EMSCRIPTEN_BINDINGS(encoder) {
  using namespace emscripten;
  register_type<Float32Array>("Float32Array");
  register_type<Float64Array>("Float64Array");
  register_type<Int32Array>("Int32Array");
  register_type<Int8Array>("Int8Array");
  value_object<FixedGrid>("FixedGrid")
      .field("unit", &FixedGrid::unit)
      .field("largestCode", &FixedGrid::largestCode)
      .field("isOnTrellis", &FixedGrid::isOnTrellis)
      .field("block", &FixedGrid::block);
  value_object<ArrayAt>("ArrayAt").field("data", &ArrayAt::data).field("count", &ArrayAt::count);
  value_object<PieceAt>("PieceAt")
      .field("data", &PieceAt::data)
      .field("size", &PieceAt::size)
      .field("element", &PieceAt::element)
      .field("columns", &PieceAt::columns);
  value_object<UsageAt>("UsageAt")
      .field("outputsAreColumns", &UsageAt::outputsAreColumns)
      .field("taps", &UsageAt::taps)
      .field("outputsAreEqual", &UsageAt::outputsAreEqual)
      .field("rowShifts", &UsageAt::rowShifts)
      .field("columnShifts", &UsageAt::columnShifts)
      .field("spread", &UsageAt::spread)
      .field("offsets", &UsageAt::offsets)
      .field("inputs", &UsageAt::inputs)
      .field("couplings", &UsageAt::couplings)
      .field("errors", &UsageAt::errors)
      .field("firstInput", &UsageAt::firstInput)
      .field("order", &UsageAt::order)
      .field("mayPredict", &UsageAt::mayPredict)
      .field("isSymmetric", &UsageAt::isSymmetric)
      .field("grid", &UsageAt::grid);
  value_object<Distortion>("Distortion")
      .field("signal", &Distortion::signal)
      .field("noise", &Distortion::noise)
      .field("medianStep", &Distortion::medianStep);
  value_object<Surveyed>("Surveyed")
      .field("finding", &Surveyed::finding)
      .field("exactBytes", &Surveyed::exactBytes)
      .field("suitsTrellis", &Surveyed::suitsTrellis)
      .field("peaks", &Surveyed::peaks);
  value_object<Fingerprints>("Fingerprints")
      .field("plain", &Fingerprints::plain)
      .field("transposed", &Fingerprints::transposed);

  function(
      "surveyPiece(piece, usage, measuresExact, bytesByRung)",
      +[](PieceAt piece, UsageAt usage, bool measuresExact, Address bytesByRung) {
        const Survey survey =
            surveyPiece(piece.bytes(), piece.elements(), usage.usage(), measuresExact);
        std::ranges::copy(survey.bytes, pointerAt<double>(bytesByRung));
        return Surveyed{static_cast<int>(survey.finding), survey.exactBytes, survey.suitsTrellis,
                        survey.peaks};
      });
  function(
      "fingerprint(data, size, width, rows, columns, first)",
      +[](Address data, size_t size, size_t width, uint64_t rows, uint64_t columns,
          uint64_t first) { return fingerprint(spanAt(data, size), width, rows, columns, first); });

  class_<QuantizedPiece>("QuantizedPiece")
      .constructor(+[](PieceAt weights, UsageAt usage, float step, PieceAt restored) {
        return std::make_unique<QuantizedPiece>(weights.bytes(), weights.elements(), usage.usage(),
                                                step, restored.bytes(), restored.elements().type);
      })
      .function("distortion", &QuantizedPiece::distortion)
      .function(
          "code",
          +[](const QuantizedPiece& piece) {
            return fillOutput([&](Writer& out) { piece.code(out); });
          })
      .function(
          "codeChange(restored, base)",
          +[](const QuantizedPiece& piece, PieceAt restored, Address base) {
            return fillOutput([&](Writer& out) {
              piece.codeChange(restored.bytes(), spanAt(base, restored.size), out);
            });
          });
  function(
      "codeChange(piece, base)", +[](PieceAt piece, Address base) {
        return fillOutput([&](Writer& out) {
          encodeChange(piece.bytes(), spanAt(base, piece.size), piece.elements(), nullptr, out);
        });
      });
  function(
      "blockAt(frame, frameSize, start, size)",
      +[](ArrayAt frame, size_t frameSize, size_t start, size_t size) {
        return fillOutput(
            [&](Writer& out) { out.append(blockAt(frame.as<uint8_t>(), frameSize, start, size)); });
      });

  class_<FrameEncoder>("FrameEncoder")
      .constructor(+[](Address data, size_t size) {
        return std::make_unique<FrameEncoder>(spanAt(data, size));
      })
      .function(
          "addExact(size, element, columns, fields)",
          +[](FrameEncoder& frame, size_t size, int element, size_t columns, double fields) {
            return report(frame.addExact(
                size, {static_cast<Element>(element), columns, static_cast<uint64_t>(fields)}));
          })
      .function(
          "addCoded(size, block, blockSize)",
          +[](FrameEncoder& frame, size_t size, Address block, size_t blockSize) {
            return report(frame.addCoded(size, spanAt(block, blockSize)));
          })
      .function(
          "finish",
          +[](FrameEncoder& frame) {
            return reportOutput([&](Writer& out) { return frame.finish(out); });
          })
      .function("storedBytes(piece)", &FrameEncoder::storedBytes);

  function("outputAddress", +[] { return addressOf(output().bytes().data()); });
  function(
      "crc32(bytes, size, crc)",
      +[](Address bytes, size_t size, uint32_t crc) { return crc32(spanAt(bytes, size), crc); });
  function(
      "encodeHuffmanFrame(data, size)", +[](Address data, size_t size) {
        return fillOutput([&](Writer& out) { encodeHuffmanFrame(spanAt(data, size), out); });
      });
}

}  // namespace tensorpress
