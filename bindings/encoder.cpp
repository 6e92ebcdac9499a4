#include "analyse/survey.h"
#include "base/crc32.h"
#include "code/change.h"
#include "frame/frame.h"
#include "piece.h"

namespace tensorpress {
namespace {

struct Surveyed {
  int finding;
  double exactBytes;
  int version;
};

// The codes of a piece, beside the weights that they stand for.
class QuantizedPiece {
 public:
  QuantizedPiece(const PieceAt& piece, const UsageAt& usage, float step)
      : matrix_(usage.matrixOf(piece)),
        codes_(quantize(matrix_, piece.elements().type, usage.usage(), step)) {}

  [[nodiscard]] Distortion restoreTo(Address out, size_t size) const {
    restoreCodes(codes_, spanAt(out, size));
    return distortionOf(matrix_, codes_, spanAt(out, size));
  }

  [[nodiscard]] int code() const {
    return fillOutput([&](Writer& out) { encodeCodes(codes_, out); });
  }

  [[nodiscard]] int codeChange(const PieceAt& restored, Address base) const {
    return fillOutput([&](Writer& out) {
      encodeChange(restored.bytes(), spanAt(base, restored.size), restored.elements(), &codes_,
                   out);
    });
  }

  // For codes that fit. Returns the step.
  [[nodiscard]] float copyAsBytes(Address out) const {
    std::ranges::copy(codes_.values, pointerAt<int8_t>(out));
    return codes_.step;
  }

 private:
  Matrix matrix_;
  Codes codes_;
};

}  // namespace

EMSCRIPTEN_BINDINGS(encoder) {
  using namespace emscripten;
  value_object<ArrayAt>("ArrayAt").field("data", &ArrayAt::data).field("count", &ArrayAt::count);
  value_object<PieceAt>("PieceAt")
      .field("data", &PieceAt::data)
      .field("size", &PieceAt::size)
      .field("element", &PieceAt::element)
      .field("columns", &PieceAt::columns);
  value_object<UsageAt>("UsageAt")
      .field("outputsAreColumns", &UsageAt::outputsAreColumns)
      .field("taps", &UsageAt::taps)
      .field("rowShifts", &UsageAt::rowShifts)
      .field("columnShifts", &UsageAt::columnShifts)
      .field("spread", &UsageAt::spread)
      .field("offsets", &UsageAt::offsets)
      .field("inputs", &UsageAt::inputs)
      .field("shares", &UsageAt::shares)
      .field("errors", &UsageAt::errors)
      .field("firstInput", &UsageAt::firstInput)
      .field("fitsBytes", &UsageAt::fitsBytes)
      .field("avoidsTrellis", &UsageAt::avoidsTrellis);
  value_object<Distortion>("Distortion")
      .field("signal", &Distortion::signal)
      .field("noise", &Distortion::noise)
      .field("medianStep", &Distortion::medianStep);
  value_object<Surveyed>("Surveyed")
      .field("finding", &Surveyed::finding)
      .field("exactBytes", &Surveyed::exactBytes)
      .field("version", &Surveyed::version);
  value_object<Fingerprints>("Fingerprints")
      .field("plain", &Fingerprints::plain)
      .field("transposed", &Fingerprints::transposed);

  function(
      "surveyPiece(piece, usage, measuresExact, bytesByRung)",
      +[](PieceAt piece, UsageAt usage, bool measuresExact, Address bytesByRung) {
        const Survey survey =
            surveyPiece(piece.bytes(), piece.elements(), usage.usage(), measuresExact);
        std::ranges::copy(survey.bytes, pointerAt<double>(bytesByRung));
        return Surveyed{static_cast<int>(survey.finding), survey.exactBytes, survey.version};
      });
  function(
      "fingerprint(data, size, width, rows, columns, first)",
      +[](Address data, size_t size, size_t width, uint64_t rows, uint64_t columns,
          uint64_t first) { return fingerprint(spanAt(data, size), width, rows, columns, first); });

  class_<QuantizedPiece>("QuantizedPiece")
      .constructor<PieceAt, UsageAt, float>()
      .function("restoreTo(out, size)", &QuantizedPiece::restoreTo)
      .function("code", &QuantizedPiece::code)
      .function("codeChange(restored, base)", &QuantizedPiece::codeChange)
      .function("copyAsBytes(out)", &QuantizedPiece::copyAsBytes);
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
      .constructor(+[](Address data, size_t size, uint8_t version) {
        return std::make_unique<FrameEncoder>(spanAt(data, size), version);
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
