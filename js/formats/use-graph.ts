// Tells a weight from any other tensor by what the graph does with it.
import { append } from '../base/collections.js';
import type { TensorEntry } from './format.js';

/**
 * What an operator does with an input: multiplies by it, with its output channels along `axis`
 * (negative from the end); hands it on to `outputs`, whose `axes` may be known; or anything else.
 */
export type Role = { axis: number } | { outputs: string[]; axes?: 'kept' | 'reversed' } | undefined;

interface Verdict {
  /** Undefined where nothing uses the value. */
  isWeight?: boolean;
  axis?: number;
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
    const { isWeight = false, axis = 0 } = this.#judge(value, 0);
    return {
      isWeight,
      outputAxis: Math.max(0, axis < 0 ? rank + axis : axis),
      uses: this.labelsOf(value),
    };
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
      const handedOn = role && 'outputs' in role;
      const found: Verdict[] = handedOn
        ? role.outputs.map((output) => this.#judge(output, depth + 1))
        : [{ isWeight: role !== undefined }];
      for (const { isWeight } of found)
        if (isWeight !== undefined) verdict.isWeight = isWeight && (verdict.isWeight ?? true);
      const axis = handedOn ? found.find((one) => one.axis !== undefined)?.axis : role?.axis;
      // Past a reshape, the axis would be another tensor's.
      if (axis !== undefined && (!handedOn || role.axes))
        verdict.axis ??= handedOn && role.axes === 'reversed' ? -1 - axis : axis;
    }
    this.#verdicts.set(value, verdict);
    return verdict;
  }
}
