export { setUpTransformers, type TransformersOptions } from './integrations/transformers.js';
