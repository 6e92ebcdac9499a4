export { setUpTransformers, type TransformersOptions } from './integrations/transformers/set-up.js';
