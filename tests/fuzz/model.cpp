// The input is an ONNX file. It is read in two chunks, and run.
#include "onnx/reader.h"
#include "run.h"

void tensorpress::fuzz(Reader in) {
  const Bytes file = in.rest();
  runTwice(file.size(), [&] {
    onnx::Reader reader(file.size());
    reader.read(file.first(file.size() / 3));
    reader.read(file.subspan(file.size() / 3));
    onnx::Model model = reader.finish();
    onnx::ExternalData external(model);
    for (size_t i = 0; i < external.files().size(); ++i) external.read(i, file);
    external.finish();
    return model;
  });
}
