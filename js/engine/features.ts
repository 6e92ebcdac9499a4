import { currentWasm } from './wasm.js';

/** Which of the two wasm builds was loaded. */
export const features = (): { simd: 'simd128' | 'relaxed' } => ({
  simd: currentWasm().kernels.hasRelaxedSimd() ? 'relaxed' : 'simd128',
});
