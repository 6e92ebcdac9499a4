// One model for each instance, in the order of these functions.
#include "runtime/session.h"

#include "guard.h"
#include "onnx/reader.h"
#include "runtime/build.h"
#include "runtime/describe.h"
#include "tensor/arrange.h"

extern "C" __attribute__((import_module("env"), import_name("now"))) double now();

namespace tensorpress {
namespace {

std::unique_ptr<onnx::Reader> reader;
std::unique_ptr<onnx::Model> model;
std::unique_ptr<onnx::ExternalData> externalData;
std::unique_ptr<runtime::Session> session;

// Good until the next one.
double textAsResult(std::string text) {
  static std::string kept;
  kept = std::move(text);
  return addressAsResult(kept.c_str());
}

double attempt(FunctionRef<void()> work) {
  return guarded([&] {
    work();
    return 0.0;
  });
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE double listOperators() {
  return guarded([] { return textAsResult(runtime::operatorsAsJson()); });
}

EMSCRIPTEN_KEEPALIVE double beginModel(double size, bool keepsData) {
  return attempt(
      [&] { reader = std::make_unique<onnx::Reader>(static_cast<uint64_t>(size), keepsData); });
}

EMSCRIPTEN_KEEPALIVE double readModel(const uint8_t* chunk, size_t size) {
  return attempt([&] { reader->read({chunk, size}); });
}

EMSCRIPTEN_KEEPALIVE double skipInModel() { return static_cast<double>(reader->skip()); }

// Returns the files of external data.
EMSCRIPTEN_KEEPALIVE double endModel() {
  return guarded([] {
    model = std::make_unique<onnx::Model>(reader->finish());
    reader.reset();
    externalData = std::make_unique<onnx::ExternalData>(*model);
    return textAsResult(runtime::asJson(externalData->files()));
  });
}

EMSCRIPTEN_KEEPALIVE double checkModel() {
  return attempt([] { runtime::checkSupport(runtime::Builder(*model).program()); });
}

EMSCRIPTEN_KEEPALIVE double readExternalData(size_t file, const uint8_t* chunk, size_t size) {
  return attempt([&] { externalData->read(file, {chunk, size}); });
}

// Returns the inputs and the outputs.
EMSCRIPTEN_KEEPALIVE double startSession(const char* skippedPasses, double seed) {
  return guarded([&] {
    std::exchange(externalData, nullptr)->finish();
    ops::seedGenerators(static_cast<uint64_t>(seed));
    session = runtime::sessionOf(std::move(*model), {now, skippedPasses});
    return textAsResult(format(
        "[{},{}]", {runtime::asJson(session->inputs()), runtime::asJson(session->outputs())}));
  });
}

EMSCRIPTEN_KEEPALIVE double feedSession(size_t input, const Tensor* tensor, DType declared) {
  return attempt([&] { session->feed(input, *tensor, declared); });
}

EMSCRIPTEN_KEEPALIVE double runSession(double milliseconds) {
  return guarded([&] { return session->run(milliseconds) ? 1.0 : 0.0; });
}

EMSCRIPTEN_KEEPALIVE double outputOfSession(size_t index) {
  return guarded([&] { return handleOf(session->output(index)); });
}

EMSCRIPTEN_KEEPALIVE void resetSession() { session->reset(); }

EMSCRIPTEN_KEEPALIVE bool extendsCache(const Tensor* later, const Tensor* earlier) {
  return startsWith(*later, *earlier);
}

EMSCRIPTEN_KEEPALIVE void startProfile() { session->profile.emplace(); }

EMSCRIPTEN_KEEPALIVE double endProfile() {
  return guarded([] {
    return textAsResult(
        runtime::asJson(std::exchange(session->profile, {}).value_or(runtime::Profile())));
  });
}
}

}  // namespace tensorpress
