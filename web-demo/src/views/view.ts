import type { ModelFigures } from '../figures';
import type { OpenedModel, State } from '../state';
import type { Store } from '../store';

/** All that a section of the model's page may draw from. */
export interface View {
  store: Store;
  state: State;
  model: OpenedModel;
  figures: ModelFigures;
}

export const PENDING = '…';
