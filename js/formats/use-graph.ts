// Tells a weight from any other tensor by what the graph does with it.
import { append } from '../base/collections.js';
import type { TensorEntry } from './format.js';

/** An operator multiplies by the input, with its output channels along `axis`: negative from the end. */
export interface WeightRole {
  axis: number;
  /** The value that the layer gives. */
  result?: string;
}

/** An operator hands the input on to `outputs`, whose `axes` may be known. */
export interface PassingRole {
  outputs: string[];
  axes?: 'kept' | 'reversed';
}

/** Undefined for any other use. */
export type Role = WeightRole | PassingRole | undefined;

interface Verdict {
  /** Undefined where nothing uses the value. */
  isWeight?: boolean;
  /** The first whose axis is known, with that axis as the value has it. */
  layer?: WeightRole;
}

// Longer chains of reshapes and slices, or cycles, count as some other use.
const LONGEST_CHAIN = 32;

export class UseGraph {
  readonly #uses = new Map<string, { label: string; role: Role }[]>();
  readonly #verdicts = new Map<string, Verdict>();

  /** `label` is the operator and the input's position, as in `Conv:1`. */
  add(value: string, label: string, role: Role): void {
    append(this.#uses, value, { label, role });
  }

  /** A weight is used as one, and as nothing else. */
  describe(value: string, rank: number): Pick<TensorEntry, 'isWeight' | 'outputAxis' | 'uses'> {
    const { isWeight = false, layer: { axis } = { axis: 0 } } = this.#judge(value, 0);
    return {
      isWeight,
      outputAxis: Math.max(0, axis < 0 ? rank + axis : axis),
      uses: this.labelsOf(value),
    };
  }

  layerOf(value: string): WeightRole | undefined {
    return this.#judge(value, 0).layer;
  }

  labelsOf(value: string): string[] {
    return [...new Set(this.#uses.get(value)?.map(({ label }) => label))];
  }

  #judge(value: string, depth: number): Verdict {
    const known = this.#verdicts.get(value);
    if (known || depth > LONGEST_CHAIN) return known ?? { isWeight: false };
    const verdict: Verdict = {};
    this.#verdicts.set(value, { isWeight: false });
    for (const { role } of this.#uses.get(value) ?? []) {
      const found =
        role && 'outputs' in role
          ? this.#handedOn(role, depth)
          : [{ isWeight: role !== undefined, layer: role }];
      for (const { isWeight, layer } of found) {
        if (isWeight !== undefined) verdict.isWeight = isWeight && (verdict.isWeight ?? true);
        verdict.layer ??= layer;
      }
    }
    this.#verdicts.set(value, verdict);
    return verdict;
  }

  #handedOn({ outputs, axes }: PassingRole, depth: number): Verdict[] {
    return outputs.map((output) => {
      const { isWeight, layer } = this.#judge(output, depth + 1);
      // Past a reshape, the axis would be another tensor's.
      if (!layer || !axes) return { isWeight };
      return { isWeight, layer: axes === 'reversed' ? { ...layer, axis: -1 - layer.axis } : layer };
    });
  }
}
