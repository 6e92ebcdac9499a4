export interface Env {
  wasm: {
    /** The calling thread included. Default: half of the cores, up to 4. A page has more than one only if it is isolated. */
    numThreads?: number;
    [ignored: string]: unknown;
  };
  versions: { readonly common: string };
  webgpu: Record<string, unknown>;
  [ignored: string]: unknown;
}

/** As onnxruntime-web's. With `versions.web`, transformers.js would fetch that runtime's wasm. */
export const env: Env = { wasm: {}, versions: { common: 'tensorpress' }, webgpu: {} };
