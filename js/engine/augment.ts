// The kernels of src/analyse/augment.h.

import { kernel } from './lines.js';

export const swapTokens = kernel('swapTokens');
export const swapValues = kernel('swapValues');
export const shiftPictures = kernel('shiftPictures');
export const shiftSpectrograms = kernel('shiftSpectrograms');
export const shiftWaveforms = kernel('shiftWaveforms');
export const areNearlyEqual = kernel('areNearlyEqual');
