// The two ways to a worker: shared memory where there is any, and otherwise messages.

import { bytesOf } from '../../base/bytes.js';
import { nextTask } from '../../io/platform.js';
import { sizeOfShape } from '../../tensor/shape.js';
import type { Helper } from '../../threads/pool.js';
import { inputShapeOf, outputShapeOf } from '../window.js';
import { Mailbox } from './mailbox.js';
import type { Order } from './tasks.js';
import { runPart, serveMailbox } from './tasks.js';

/** Takes its orders one after the other. */
export interface Line {
  /** `fill` writes the next one's input. What this returns waits for its result: none if the worker failed. */
  start(fill: (input: Float32Array) => void): () => Promise<Float32Array | undefined>;
  close(): void;
}

export interface Way {
  /** A smaller part is done before it could be handed over. */
  leastProducts: number;
  open(helper: Helper, orders: Order[]): Line;
}

const sizesOf = ({ shape }: Order) => [inputShapeOf(shape), outputShapeOf(shape)].map(sizeOfShape);

/** Used again, as new memory costs its page faults. */
const spareMailboxes = new WeakMap<Helper, Mailbox>();

const SHARED_MEMORY: Way = {
  leastProducts: 2e6,
  open(helper, orders) {
    const room = Math.max(...orders.flatMap(sizesOf));
    const spare = spareMailboxes.get(helper);
    const mailbox = spare && spare.values.length >= room ? spare : Mailbox.withRoomFor(room);
    spareMailboxes.delete(helper);
    mailbox.reset();
    let [asked, hasLeft] = [0, false];
    const args = { memory: mailbox.memory, orders };
    const left = helper.run(serveMailbox.name, { bytes: new Uint8Array(), args }).then((result) => {
      hasLeft = true;
      return result;
    });
    async function result() {
      while (!mailbox.isDone(asked)) {
        if (hasLeft) return undefined;
        await nextTask();
      }
      return mailbox.values;
    }
    return {
      start(fill) {
        fill(mailbox.values);
        mailbox.ask(++asked);
        return result;
      },
      close() {
        mailbox.end();
        void left.then((ended) => ended && spareMailboxes.set(helper, mailbox));
      },
    };
  },
};

const MESSAGES: Way = {
  leastProducts: 16e6,
  open(helper, orders) {
    const values = new Float32Array(Math.max(...orders.flatMap(sizesOf)));
    let asked = 0;
    return {
      start(fill) {
        const args = orders[asked++];
        const [bytes, into] = sizesOf(args).map((size) => bytesOf(values.subarray(0, size)));
        fill(values);
        const reply = helper.run(runPart.name, { bytes, args, into });
        return async () => (await reply) && values;
      },
      close() {},
    };
  },
};

/** A page has shared memory only where it is isolated by COOP and COEP. */
export const bestWay = () =>
  typeof SharedArrayBuffer === 'function' && globalThis.crossOriginIsolated !== false
    ? SHARED_MEMORY
    : MESSAGES;
