// One opened model, and what the page shows of it.
import type { CompressOptions, ModelInfo } from 'tensorpress';
import { call } from './call';
import { byId, countOf, percent, show } from './dom';
import { type Answers, showAnswers, showCurve } from './views/accuracy';
import { type Measure, showSizes } from './views/sizes';
import { complain, work } from './views/status';
import { showDownloads, showSnippets } from './views/take-away';
import { showDetail, showTable } from './views/tensors';
import type { Context, Model } from './worker/context';

type Stage = (label: string) => Context;

const CURVE_BITS = [2, 2.5, 3, 4, 6, 8];
const USUAL_LOSSLESS_SHARE = 0.83;

export class Session {
  #info: ModelInfo;
  #packed: Model | undefined;
  #gzip: Measure | undefined;
  #selected: string | undefined;
  #samples: Blob | undefined;
  #answers: Answers | undefined;
  readonly #keep = new Set<string>();
  readonly #curve = new Map<number, number>();
  readonly #curveBits = [...CURVE_BITS];
  readonly #original: Model;
  /** Set where the user gave a .tpz, which is only looked into. */
  readonly #given: boolean;

  constructor(
    readonly name: string,
    opened: { info: ModelInfo; original: Model; packed?: Model },
    readonly isSample: boolean,
  ) {
    this.#info = opened.info;
    this.#original = opened.original;
    this.#packed = opened.packed;
    this.#given = opened.packed !== undefined;
    this.#selected = opened.info.tensors.toSorted(
      (a, b) => b.originalBytes - a.originalBytes,
    )[0]?.name;
    const isOnnx = opened.info.format === 'onnx' && !this.#given;
    show('name', isSample ? 'The sample: a Fashion-MNIST classifier' : name);
    show(
      'cost',
      isSample
        ? 'Running both networks…'
        : isOnnx
          ? 'Give sample inputs, named as the model names them, to compare its outputs.'
          : 'Outputs are compared for plain ONNX models. The table has the error of each tensor.',
    );
    show('speed');
    byId('sample-cost').hidden = !isSample;
    byId('samples-button').hidden = !isOnnx;
    byId('keep-label').hidden = this.#given;
    byId('budget').hidden = this.#given || !this.#canQuantize;
    byId('detail').hidden = byId('table').hidden = this.#selected === undefined;
    byId('filter').value = byId('megabytes').value = '';
    if (opened.info.format === 'unknown' && !this.#given)
      complain({
        message:
          'No tensors were found, so this file is compressed exactly. For more, export the model as ONNX or safetensors',
      });
  }

  get #canQuantize(): boolean {
    return this.#info.tensors.some(({ dtype }) => /^(b?float16|float32)$/.test(dtype));
  }

  #options(): CompressOptions {
    const { valueAsNumber: bits, max } = byId('bits');
    const targetBytes = Math.round(1e6 * byId('megabytes').valueAsNumber);
    const lossless = bits === Number(max);
    const label =
      targetBytes > 0
        ? 'The size that you typed'
        : lossless
          ? 'Lossless'
          : `${bits} bits per weight`;
    show('bits-label', label);
    byId('bits').ariaValueText = label;
    if (!this.#canQuantize) return {};
    return {
      ...(targetBytes > 0 ? { targetBytes } : lossless ? {} : { bits }),
      keep: [...this.#keep],
    };
  }

  #estimate({ bits, targetBytes }: CompressOptions): number {
    const { tensors, originalBytes } = this.#info;
    const weights = bits
      ? tensors.filter(
          ({ name, shape, dtype }) =>
            shape.length > 1 &&
            countOf(shape) >= 1024 &&
            dtype.includes('float') &&
            !this.#keep.has(name),
        )
      : [];
    const lossless = USUAL_LOSSLESS_SHARE * originalBytes;
    return (
      targetBytes ??
      weights.reduce(
        (bytes, tensor) =>
          bytes +
          (countOf(tensor.shape) * (bits ?? 0)) / 8 -
          USUAL_LOSSLESS_SHARE * tensor.originalBytes,
        lossless,
      )
    );
  }

  /** Answers at once with an estimate, and then works out the rest. */
  update(repack = true): Promise<void> {
    const options = this.#given ? undefined : this.#options();
    if (options && repack) {
      this.#packed = undefined;
      showSizes(this.#info.originalBytes, this.#gzip, {
        bytes: this.#estimate(options),
        estimated: true,
      });
      showDownloads({});
    }
    return work(async (stage) => {
      const packed = this.#packed ?? (await this.#pack(options ?? {}, stage));
      const sizes = () =>
        showSizes(this.#info.originalBytes, this.#gzip, { bytes: this.#info.storedBytes });
      sizes();
      showDownloads(this.#given ? this.#original : packed, this.#given ? '' : '.tpz');
      showSnippets(this.name, this.#info.format, this.#original, options);
      await this.#showTensors(packed, stage);
      this.#gzip ??= await call('gzipSize', this.#original, stage('Measuring gzip…'));
      sizes();
      await this.#showCost(packed, stage);
      const { format, tensors, lossless } = this.#info;
      return `${format}, ${tensors.length} tensor${tensors.length === 1 ? '' : 's'}, ${lossless ? 'lossless' : 'lossy: what it restores is not the original'}`;
    });
  }

  keepSelected(exact: boolean): void {
    this.#keep[exact ? 'add' : 'delete'](this.#selected ?? '');
    void this.update();
  }

  compareOn(samples: Blob): void {
    this.#samples = samples;
    void this.update(false);
  }

  async #pack(options: CompressOptions, stage: Stage): Promise<Model> {
    const { info, packed, bytesPerSecond } = await call(
      'packAndTime',
      { original: this.#original, options },
      stage('Compressing…'),
    );
    this.#info = info;
    this.#packed = packed;
    show('speed', `It decoded here at ${(bytesPerSecond / 1e6).toFixed(0)} MB/s.`);
    return packed;
  }

  async #showTensors(packed: Model, stage: Stage): Promise<void> {
    const { tensors } = this.#info;
    showTable(tensors, this.#selected, (name) => {
      this.#selected = name;
      void this.update(false);
    });
    const tensor = tensors.find(({ name }) => name === this.#selected);
    if (!tensor) return;
    byId('keep').checked = this.#keep.has(tensor.name);
    const context = stage('Reading a tensor…');
    showDetail(
      tensor,
      await call(
        'lookInto',
        { original: this.#original, packed, name: tensor.name },
        context,
      ).catch(() => void context.signal.throwIfAborted()),
    );
  }

  async #showCost(packed: Model, stage: Stage): Promise<void> {
    const original = this.#original;
    if (this.#samples) {
      const error = await call(
        'outputError',
        { original, packed, samples: this.#samples },
        stage('Running both models…'),
      );
      show('cost', `On your samples, the outputs differ from the original's by ${percent(error)}.`);
    }
    if (!this.isSample) return;
    const addPoint = async (model: Model, bytes: number, label: string) => {
      const answers = await call('classify', model, stage(label));
      showCurve(this.#curve.set(bytes, answers.accuracy));
      return answers;
    };
    this.#answers ??= await call('classify', original, stage('Running the original…'));
    showAnswers(
      this.#answers,
      await addPoint(packed, this.#info.storedBytes, 'Running the restored network…'),
    );
    for (; this.#curveBits.length > 0; this.#curveBits.shift()) {
      const point = await call(
        'pack',
        { original, options: { bits: this.#curveBits[0] } },
        stage('Filling in the curve…'),
      );
      await addPoint(point.packed, point.info.storedBytes, 'Filling in the curve…');
    }
  }
}
