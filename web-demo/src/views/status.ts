// Progress and problems, in a bar that stays in view.
import { html, nothing } from 'lit-html';
import { size, withFullStop } from '../format';
import type { Problem, Result } from '../results';
import type { Store } from '../store';

const ADVICE: Record<string, string> = {
  EMPTY: 'Choose a model file, such as an .onnx or a .safetensors.',
  TRUNCATED: 'The file is incomplete: download it again.',
  CORRUPT: 'Download or export the model again.',
  LIMIT: 'Use the command: npx tensorpress compress MODEL.',
  NOT_PACKED: 'Give that file, or that folder.',
  NO_BASE: 'Open it together with the .tpz that it was made from.',
  DOWNLOAD: 'Check the address, or download the file and drop it here.',
};

function problemLine(store: Store, { message, code = '' }: Problem, zipBytes: number) {
  const least = Number(/smallest possible is (\d+)/.exec(message)?.[1]) + zipBytes;
  if (least)
    return html`It can't be made that small.
      <button type="button" id="smallest" @click=${() => store.change({ megabytes: String(least / 1e6) })}>Use the smallest size, ${size(least)}</button>`;
  return html`Problem: ${withFullStop(message)} ${ADVICE[code] ?? ''} <button type="button" id="retry" @click=${() => store.retry()}>Try again</button>`;
}

/** `figures` holds the page's results. A typed size counts `zipBytes` too. */
export function statusBar(store: Store, figures: object, zipBytes: number) {
  const { opening, failedToOpen, results } = store;
  const activity = opening ?? results.activity;
  const failed: Result<unknown> | undefined = Object.values(figures)
    .flat()
    .find((result) => result?.problem);
  const problem = failedToOpen ?? failed?.problem;
  return html`<div id="bar" class=${activity || problem || results.isPaused ? 'shown' : ''}>
    <p id="problem" role="alert">${problem ? problemLine(store, problem, zipBytes) : nothing}</p>
    <div class="row">
      <span id="status" role="status">${activity?.label ?? (results.isPaused ? 'Cancelled.' : nothing)}</span>
      ${activity ? html`<progress aria-label="Progress" value=${activity.share ?? nothing}></progress> <button type="button" id="cancel" @click=${() => store.cancel()}>Cancel</button>` : nothing}
      ${!activity && results.isPaused ? html`<button type="button" id="go-on" @click=${() => store.change({})}>Go on</button>` : nothing}
    </div>
  </div>`;
}
