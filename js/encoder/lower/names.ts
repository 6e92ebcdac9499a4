import type { Graph } from '../../formats/onnx/graph.js';
import { namesIn } from '../../formats/onnx/walk.js';

/** Names for new values, which avoid all that a graph has. */
export class Names {
  readonly #taken: Set<string>;
  readonly #prefix: string;
  #count = 0;

  constructor(graph: Graph, prefix: string) {
    this.#taken = new Set(namesIn(graph));
    let stem = prefix;
    while ([...this.#taken].some((name) => name.startsWith(`${stem}/`))) stem += '_';
    this.#prefix = `${stem}/`;
  }

  next(): string {
    return this.#prefix + this.#count++;
  }

  /** With underscores behind, if that is what it takes. */
  like(wanted: string): string {
    let name = wanted;
    while (this.#taken.has(name)) name += '_';
    return name;
  }
}
