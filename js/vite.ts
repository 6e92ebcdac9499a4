export { tensorpress as default } from './integrations/vite/plugin.js';
export { replaceOnnxruntime } from './integrations/vite/replace-onnxruntime.js';
export type { Rule } from './integrations/vite/rules.js';
