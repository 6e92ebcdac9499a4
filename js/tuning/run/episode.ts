// An episode: the runs that lead to one answer, ready to be played again.

import { sum } from '../../base/bytes.js';
import type { Run } from './recorder.js';
import type { Values } from './runtime.js';

export interface Episode {
  /** Among all, from 0. */
  number: number;
  /** For a message: its file, its line or its number. */
  name: string;
  runs: Run[];
  /** Absent for a sample. */
  answer?: { value: unknown };
  /** The outputs that the app read in each run, which spare a judge running the original again. */
  seen?: { outputs: Values[]; milliseconds: number };
  /** Of its feeds. */
  hash: number;
  /** Set where an earlier one had the same. */
  isCopy: boolean;
  /** Calibration does not learn from it. A copy goes with its original. */
  isHeldOut: boolean;
  /** Set for a shifted copy of a sample. */
  isShifted?: true;
}

export const bytesIn = (values: Values) =>
  sum(Object.values(values), ({ data }) => (data as Float32Array).byteLength ?? 0);

export const graphsIn = (episodes: readonly Episode[]) => [
  ...new Set(episodes.flatMap(({ runs }) => runs.map(({ graph }) => graph))),
];

/** How many episodes like these take so many runs. */
export const episodesForRuns = (episodes: readonly Episode[], runs: number) =>
  Math.floor((runs * episodes.length) / sum(episodes, (episode) => episode.runs.length));
