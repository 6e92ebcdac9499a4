export { tensorpress as default } from './integrations/vite/plugin.js';
export type { Rule } from './integrations/vite/rules.js';
