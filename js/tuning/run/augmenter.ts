// Makes shifted copies of episodes: other words, crops, colours, speeds. src/analyse/augment.h says why.

import {
  shiftPictures,
  shiftSpectrograms,
  shiftWaveforms,
  swapTokens,
  swapValues,
} from '../../engine/augment.js';
import { sameShape, sizeOfShape } from '../../tensor/shape.js';
import type { ForeignTensor } from '../../tensor/tensor.js';
import { type Episode, graphsIn } from './episode.js';
import type { Graphs } from './graphs.js';
import { hashOfRuns, type Run } from './recorder.js';
import { tokenValuesOf } from './token-inputs.js';

// A token that so many of the samples have marks their start, their end, or a chat's turns.
const SHARE_WITH_A_MARK = 0.9;
// Fewer values are a setting, such as a speed.
const FEWEST_VALUES = 8;
const [SMALLEST_PICTURE, SHORTEST_SOUND] = [8, 256];
// A shift often leaves a short text as it was, so it is tried again with other seeds.
const MOST_TRIES = 16;
const SPECTROGRAM = /^input_(features|values)$|mel|spec|fbank/i;
const WAVEFORM = /^input_values$|audio|wav|speech|pcm/i;

interface Vocabulary {
  size: number;
  marks: Int32Array;
}

const tokensOf = ({ data }: ForeignTensor) => Int32Array.from(data as ArrayLike<number>, Number);

function vocabularyOf(samples: ForeignTensor[][]): Vocabulary {
  const counts = new Map<number, number>();
  for (const tensors of samples)
    for (const token of new Set(tensors.flatMap((tensor) => [...tokensOf(tensor)])))
      counts.set(token, (counts.get(token) ?? 0) + 1);
  const tokens = [...counts.keys()];
  const isMark = (token: number) => Number(counts.get(token)) >= SHARE_WITH_A_MARK * samples.length;
  return {
    size: 1 + tokens.reduce((highest, token) => Math.max(highest, token), 0),
    marks: Int32Array.from(tokens.filter(isMark)),
  };
}

/** Tells a picture by its shape, and sound by its name too. `other` is the same input of another sample. */
function shiftValues(
  name: string,
  { data, dims }: ForeignTensor,
  other: ForeignTensor | undefined,
  seed: number,
): Float32Array | undefined {
  const values = Float32Array.from(data as Float32Array);
  const [first = 0, second = 0, last = 0] = [dims.at(-3), dims.at(-2), dims.at(-1)];
  const isPicture = (channels: number, ...sides: number[]) =>
    dims.length === 4 && channels <= 4 && Math.min(...sides) >= SMALLEST_PICTURE;
  if (SPECTROGRAM.test(name) && Math.min(second, last) >= SMALLEST_PICTURE && dims.length > 2)
    return shiftSpectrograms(values, second, last, seed);
  if (isPicture(first, second, last))
    return shiftPictures(values, second, last, first, false, seed);
  if (isPicture(last, first, second)) return shiftPictures(values, first, second, last, true, seed);
  if (WAVEFORM.test(name) && last >= SHORTEST_SOUND) return shiftWaveforms(values, last, seed);
  if (!other || !sameShape(dims, other.dims)) return undefined;
  const others = Float32Array.from(other.data as Float32Array);
  // NaN marks padding, which must stay where its mask says.
  const isPadded = values.includes(Number.NaN) || others.includes(Number.NaN);
  return isPadded ? undefined : swapValues(values, others, seed);
}

export class Augmenter {
  private constructor(
    /** By a graph's path, and then by the name of its input. */
    private readonly vocabularies: Map<string, Map<string, Vocabulary>>,
  ) {}

  static async of(graphs: Graphs, episodes: readonly Episode[]): Promise<Augmenter> {
    const vocabularies = new Map<string, Map<string, Vocabulary>>();
    for (const path of graphsIn(episodes)) {
      const { onnx, inputs } = await graphs.outline(path);
      const tokens = tokenValuesOf(onnx.graph ?? {});
      const fedTo = (name: string) =>
        episodes.map(({ runs }) =>
          runs.flatMap(({ graph, feeds }) => (graph === path && feeds[name]) || []),
        );
      const names = inputs.map(({ name }) => name).filter((name) => tokens.has(name));
      vocabularies.set(path, new Map(names.map((name) => [name, vocabularyOf(fedTo(name))])));
    }
    return new Augmenter(vocabularies);
  }

  /**
   * Copies of the `episodes` in turn, up to `count`; fewer where they can't be shifted. A copy has
   * the number of its original. Each `draw` gives other copies.
   */
  copiesOf(episodes: readonly Episode[], count: number, draw = 0): Episode[] {
    const copies: Episode[] = [];
    for (let i = 0; i < count && episodes.length > 0; i++) {
      const episode = episodes[i % episodes.length];
      const round = Math.floor(i / episodes.length);
      const other = episodes[(i + 1 + round) % episodes.length];
      const seed = (episode.hash + 7919 * round + 104729 * draw) % 2 ** 31;
      const copy = this.#copyOf(episode, other, seed);
      if (copy) copies.push(copy);
    }
    return copies;
  }

  #copyOf(episode: Episode, other: Episode, firstSeed: number): Episode | undefined {
    const name = episode.isShifted ? episode.name : `a shifted copy of ${episode.name}`;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const seed = firstSeed + tries * episode.runs.length;
      const runs = episode.runs.map((run, at) => this.#shift(run, other.runs[at], seed + at));
      const hash = hashOfRuns(runs);
      if (hash !== episode.hash) return { ...episode, name, runs, hash, isShifted: true };
    }
    return undefined;
  }

  #shift(run: Run, other: Run | undefined, seed: number): Run {
    const feeds = Object.entries(run.feeds).map(([name, tensor]) => {
      const { type, data, dims } = tensor;
      const vocabulary = this.vocabularies.get(run.graph)?.get(name);
      // A decoder's single token is swapped too, as other sound or pictures would give other words.
      if (vocabulary && /^int(32|64)$/.test(type)) {
        const tokens = swapTokens(tokensOf(tensor), vocabulary.marks, vocabulary.size, seed);
        const swapped = type === 'int64' ? BigInt64Array.from(tokens, BigInt) : tokens;
        return [name, { type, dims, data: swapped }];
      }
      const kinds = { float32: Float32Array, float64: Float64Array, uint8: Uint8Array };
      const isSignal = type in kinds && sizeOfShape(dims) >= FEWEST_VALUES && !/mask/i.test(name);
      const shifted = isSignal && shiftValues(name, tensor, other?.feeds[name], seed);
      const Kind = kinds[type as keyof typeof kinds];
      return [name, { type, dims, data: shifted ? new Kind(shifted) : data }];
    });
    return { ...run, feeds: Object.fromEntries(feeds) };
  }
}
