// The state, what is being opened, and the results. Each change redraws the page from them.
import { call } from './call';
import { type Activity, contextFor, type Problem, Results } from './results';
import { FIRST_STATE, type Opened, type OpenedModel, type State, withModel } from './state';
import type { Context, Picked } from './worker/context';
import type { SampleSet } from './worker/samples';

type Role = 'model' | 'rival' | 'shipped';
type Get = (context: Context) => Promise<Picked>;

export class Store {
  state = FIRST_STATE;
  /** It goes on whatever the settings do. */
  opening: Activity | undefined;
  failedToOpen: (Problem & { again(): void }) | undefined;
  readonly results: Results;
  #ids = 0;

  constructor(private readonly draw: () => void) {
    this.results = new Results(draw);
  }

  change(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.failedToOpen = undefined;
    this.results.isPaused = false;
    this.draw();
  }

  /** If it fails, what was open stays. */
  async open(role: Role, get: Get): Promise<void> {
    this.opening?.stop.abort();
    const activity = { label: 'Opening…', stop: new AbortController() };
    this.opening = activity;
    this.change({});
    const context = contextFor(activity, this.draw);
    try {
      const picked = await get(context);
      const model: Opened<OpenedModel> = {
        ...picked,
        ...(await call(role === 'shipped' ? 'openShipped' : 'open', picked.files, context)),
        id: ++this.#ids,
      };
      this.opening = undefined;
      this.change(
        role === 'model'
          ? withModel(model)
          : role === 'rival'
            ? { rival: model, matches: true }
            : { shipped: model },
      );
    } catch (error) {
      if (activity.stop.signal.aborted) return;
      const { message, code } = error as Problem;
      this.opening = undefined;
      this.failedToOpen = { message, code, again: () => this.open(role, get) };
      this.draw();
    }
  }

  useSamples(samples: SampleSet): void {
    this.change({ samples: { ...samples, id: ++this.#ids } });
  }

  cancel(): void {
    this.opening?.stop.abort();
    this.results.isPaused = !this.opening;
    this.opening = undefined;
    this.draw();
  }

  retry(): void {
    this.results.retry();
    if (this.failedToOpen) this.failedToOpen.again();
    else this.change({});
  }
}
