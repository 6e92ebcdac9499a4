import { newNode } from '../../formats/onnx/build.js';
import type { Node } from '../../formats/onnx/graph.js';

/** Writes nodes one after the other, and names their results. */
export class NodeList {
  readonly nodes: Node[] = [];
  readonly #made = new Map<string, string>();
  /** The last node that was made, while nothing uses its result. */
  #unused: { key: string; node: Node } | undefined;

  constructor(private readonly newName: () => string) {}

  /** The same node is made only once. `op` may have its domain and a colon in front. */
  add(
    op: string,
    inputs: string[],
    attributes: Parameters<typeof newNode>[3] = {},
    outputs = 1,
  ): string {
    const key = JSON.stringify([op, inputs, attributes]);
    const known = this.#made.get(key);
    if (known) return known;
    const name = this.newName();
    const further = Array.from({ length: outputs - 1 }, (_, i) => `${name}/${i + 1}`);
    const [type, domain] = op.split(':').reverse();
    const node = {
      ...newNode(type, inputs, name, attributes),
      domain,
      outputs: [name, ...further],
    };
    this.nodes.push(node);
    this.#made.set(key, name);
    this.#unused = { key, node };
    return name;
  }

  /** Gives a result the name that the rest of the graph knows it by. */
  publish(value: string, name: string): void {
    const last = this.#unused;
    this.#unused = undefined;
    if (last?.node.outputs?.[0] !== value) {
      this.nodes.push(newNode('Identity', [value], name));
      return;
    }
    last.node.outputs[0] = name;
    this.#made.set(last.key, name);
  }
}
