import { byId, show } from '../dom';
import type { Context } from '../worker/main';

const ADVICE: Record<string, string> = {
  EMPTY: 'Choose a model file, such as an .onnx or a .safetensors.',
  TRUNCATED: 'The file is incomplete: download it again.',
  CORRUPT: 'Download or export the model again.',
  LIMIT: 'Use the command: npx tensorpress compress MODEL.',
  DOWNLOAD: 'Check the address, or download the file and drop it here.',
};

export function complain(error?: { message: string; code?: string }): void {
  byId('problem').hidden = !error;
  if (error)
    show(
      'problem',
      `${error.message.replace(/^./, (first) => first.toUpperCase())}. ${ADVICE[error.code ?? ''] ?? ''}`,
    );
}

let current = new AbortController();
byId('cancel').onclick = () => current.abort();

/** One thing is done at a time: starting the next cancels it. `stage` names a step, and gives it its context. */
export async function work(
  steps: (stage: (label: string) => Context) => Promise<string>,
): Promise<void> {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const bar = byId<HTMLProgressElement>('progress');
  const setBusy = (busy: boolean) => {
    bar.hidden = byId('cancel').hidden = !busy;
    document.body.dataset.busy = String(busy);
  };
  setBusy(true);
  const outcome = await steps((label) => {
    signal.throwIfAborted();
    show('status', label);
    bar.removeAttribute('value');
    return {
      signal,
      onProgress: ({ done, total }) => total && bar.setAttribute('value', String(done / total)),
    };
  }).catch((error) => {
    if (signal.aborted) return 'Cancelled.';
    complain(error);
    return '';
  });
  if (signal !== current.signal) return;
  show('status', outcome);
  setBusy(false);
}
