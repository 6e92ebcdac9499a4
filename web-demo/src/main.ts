import sampleUrl from '../../sample/fashion.safetensors?url';
import { call } from './call';
import { byId } from './dom';
import { dropped, picked } from './dropped-files';
import { Session } from './session';
import { showKernels } from './views/kernels';
import { complain, work } from './views/status';
import type { Context, Model } from './worker/context';

let session: Session | undefined;

/** If it fails, the model that was open stays. */
function open(
  get: (context: Context) => Promise<{ name: string; files: Model }>,
  isSample = false,
): Promise<void> {
  complain();
  return work(async (stage) => {
    const { name, files } = await get(stage('Fetching…'));
    session = new Session(name, await call('open', files, stage('Reading…')), isSample);
    void session.update();
    return '';
  });
}

function rebudget(): void {
  complain();
  void session?.update();
}

for (const id of ['file', 'folder']) {
  byId(id).onchange = () => {
    const { files } = byId(id);
    const model = files?.length ? picked(files) : undefined;
    byId(id).value = '';
    if (model) void open(async () => model);
  };
}

byId('remote').onsubmit = (event) => {
  event.preventDefault();
  void open(async (context) => {
    const files = await call('download', byId('address').value.trim(), context);
    return { name: Object.keys(files)[0], files };
  });
};

for (const type of ['dragover', 'dragleave', 'drop'] as const) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle('dragging', type === 'dragover');
    if (type !== 'drop' || !event.dataTransfer?.types.includes('Files')) return;
    const model = dropped(event.dataTransfer);
    void open(() => model);
  });
}

byId('bits').oninput = () => {
  byId('megabytes').value = '';
  rebudget();
};
byId('megabytes').onchange = rebudget;
byId('keep').onchange = () => session?.keepSelected(byId('keep').checked);
byId('samples').onchange = () => {
  const [samples] = byId('samples').files ?? [];
  complain();
  if (samples) session?.compareOn(samples);
};

for (const page of ['model', 'kernels']) {
  byId(`show-${page}`).onclick = () => {
    for (const other of ['model', 'kernels']) {
      byId(`${other}-page`).hidden = other !== page;
      byId(`show-${other}`).ariaPressed = String(other === page);
    }
    if (page === 'kernels') void showKernels();
  };
}

const SAMPLE = 'fashion.safetensors';
void open(
  async () => ({ name: SAMPLE, files: { [SAMPLE]: await (await fetch(sampleUrl)).blob() } }),
  true,
);
