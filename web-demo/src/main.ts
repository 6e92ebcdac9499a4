import { render } from 'lit-html';
import sampleUrl from '../../sample/fashion.onnx?url';
import { call } from './call';
import { dropped } from './dropped-files';
import { Store } from './store';
import { page } from './views/page';

const SAMPLE = 'fashion.onnx';

const store = new Store(() => {
  render(page(store), document.body);
  document.body.dataset.busy = String(Boolean(store.opening ?? store.results.activity));
});

for (const type of ['dragover', 'dragleave', 'drop'] as const) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle('dragging', type === 'dragover');
    // A place that takes files of its own has stopped the event.
    if (type !== 'drop' || !event.dataTransfer?.types.includes('Files')) return;
    const picked = dropped(event.dataTransfer);
    void store.open('model', () => picked);
  });
}

void store.open('model', async (context) => ({
  name: SAMPLE,
  origin: 'sample',
  files: { [SAMPLE]: await call('fetchAsset', new URL(sampleUrl, location.href).href, context) },
}));
