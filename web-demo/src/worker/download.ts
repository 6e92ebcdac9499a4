import type { Context, Model } from './context';
import { checkSize, problem } from './problem';

/** An address, `owner/name` or `owner/name/path`. */
export async function download(address: string, { signal, onProgress }: Context): Promise<Model> {
  const [, repository, path] = /^([\w-]+\/[\w.-]+)(?:\/(.+))?$/.exec(address) ?? [];
  const urls = repository
    ? (path ? [path] : ['model.safetensors', 'onnx/model.onnx']).map(
        (file) => `https://huggingface.co/${repository}/resolve/main/${file}`,
      )
    : [address];
  const failed = (how: string) => problem('DOWNLOAD', `The address ${address} ${how}`);
  let failure = 'could not be reached';
  for (const url of urls) {
    const response = await fetch(url, { signal }).catch(() => undefined);
    if (response) failure = `answered with status ${response.status}`;
    if (!response?.ok || !response.body) continue;
    const name = decodeURIComponent(url.replace(/[?#].*/, '').replace(/.*\//, '')) || 'model';
    const total = Number(response.headers.get('content-length')) || undefined;
    const parts: BlobPart[] = [];
    const reader = response.body.getReader();
    try {
      for (let done = 0; ; ) {
        checkSize(Math.max(total ?? 0, done));
        const { value } = await reader.read().catch(() => Promise.reject(failed('broke off')));
        if (!value) return { [name]: new Blob(parts) };
        parts.push(value);
        done += value.length;
        onProgress({ done, total });
      }
    } finally {
      reader.cancel().catch(() => {});
    }
  }
  throw failed(failure);
}
