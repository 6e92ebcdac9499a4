// node examples/classify.js resnet18.safetensors.tpz picture.ppm
// Prints the five likeliest ImageNet classes. ImageMagick makes the picture:
//   magick photo.jpg -resize 224x224^ -gravity center -extent 224x224 -depth 8 picture.ppm
import { readFileSync } from 'node:fs';
import { softmax, Tensor, topk } from '../dist/index.js';
import { loadResNet18 } from './resnet18.js';

const MEAN = [0.485, 0.456, 0.406];
const SPREAD = [0.229, 0.224, 0.225];

const [modelPath, picturePath] = process.argv.slice(2);
const file = readFileSync(picturePath);
if (!/^P6\s+(#.*\s+)*224\s+224\s+255\s/.test(file.toString('latin1', 0, 1000)))
  throw new Error('the picture must be a binary PPM of 224 × 224');
const pixels = Float32Array.from(
  file.subarray(-224 * 224 * 3),
  (byte, i) => (byte / 255 - MEAN[i % 3]) / SPREAD[i % 3],
);

const resnet = await loadResNet18(readFileSync(modelPath));
const { values, indices } = topk(
  softmax(resnet(new Tensor('float32', pixels, [1, 224, 224, 3]))),
  5,
);
for (const [rank, index] of indices.data.entries())
  console.log(`class ${index}: ${(100 * values.data[rank]).toFixed(1)}%`);
