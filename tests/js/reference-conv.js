/** A plain float64 loop over NCHW, and the largest error of `result` over the largest output. */
export function convError(
  result,
  input,
  weights,
  { bias, stride = [1, 1], dilation = [1, 1], padding = [0, 0], groups = 1, activation },
) {
  const [batch, channels, height, width] = input.shape;
  const [outputs, inputs, kh, kw] = weights.shape;
  const [, , rows, columns] = result.shape;
  const [x, w, actual] = [input.data, weights.data, result.data];
  let [error, largest, at] = [0, 0, 0];
  for (let n = 0; n < batch; n++) {
    for (let o = 0; o < outputs; o++) {
      const first = n * channels + Math.floor(o / (outputs / groups)) * inputs;
      for (let pixel = 0; pixel < rows * columns; pixel++) {
        let sum = bias?.[o] ?? 0;
        for (let tap = 0; tap < kh * kw; tap++) {
          const iy =
            Math.floor(pixel / columns) * stride[0] +
            Math.floor(tap / kw) * dilation[0] -
            padding[0];
          const ix = (pixel % columns) * stride[1] + (tap % kw) * dilation[1] - padding[1];
          if (iy < 0 || iy >= height || ix < 0 || ix >= width) continue;
          for (let c = 0; c < inputs; c++)
            sum +=
              x[((first + c) * height + iy) * width + ix] * w[(o * inputs + c) * kh * kw + tap];
        }
        largest = Math.max(largest, Math.abs(sum));
        if (activation) sum = Math.min(Math.max(sum, 0), activation === 'relu6' ? 6 : Infinity);
        error = Math.max(error, Math.abs(sum - actual[at++]));
      }
    }
  }
  return error === 0 ? 0 : error / largest;
}
