import type { Format } from './format.js';
import { safetensors } from './safetensors.js';

/** Those with the surest signs come first. */
export const FORMATS: Format[] = [safetensors];
