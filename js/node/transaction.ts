// Changes to a folder that all happen, or none. Every step is synchronous, so that no signal
// handler runs between two of them.

import { closeSync, linkSync, openSync, renameSync, rmSync } from 'node:fs';
import { invalid, TensorpressError } from '../base/errors.js';
import { identityOf, statIfAny, statOf, tryTo } from './file-input.js';
import { temporaryBeside } from './temporary.js';

export const existsError = (path: string) =>
  new TensorpressError('IO', `${path} exists already: use --force to replace it`);

/** False where the file system has no hard links, or `to` is taken. */
function link(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

class Transaction {
  readonly undo: (() => void)[] = [];
  readonly leftovers: string[] = [];
  readonly #placed = new Map<string, string>();

  /** Gives `temporary` its name. */
  place(temporary: string, path: string, overwrite: boolean): void {
    const there = statIfAny(path);
    const rival = there && this.#placed.get(identityOf(there));
    if (rival) throw invalid(`${rival} and ${path} are one name on this file system`);
    if (there && !overwrite) throw existsError(path);
    this.#placed.set(identityOf(statOf(temporary)), path);
    tryTo(`write ${path}`, () =>
      there ? this.#replace(temporary, path) : this.#create(temporary, path),
    );
  }

  /** Unlike a rename, a link fails where a file has appeared meanwhile. */
  #create(temporary: string, path: string): void {
    const isLinked = link(temporary, path);
    if (!isLinked) closeSync(openSync(path, 'wx'));
    this.undo.push(() => rmSync(path));
    if (isLinked) this.leftovers.push(temporary);
    else renameSync(temporary, path);
  }

  /** With hard links, a reader finds the old file or the new one at every moment. */
  #replace(temporary: string, path: string): void {
    const backup = temporaryBeside(path);
    // Windows can move a file aside that is open or read-only, but not rename another over it.
    if (process.platform === 'win32' || !link(path, backup)) renameSync(path, backup);
    this.undo.push(() => renameSync(backup, path));
    this.leftovers.push(backup);
    renameSync(temporary, path);
  }
}

export function inTransaction(work: (changes: Pick<Transaction, 'place'>) => void): void {
  const transaction = new Transaction();
  const finish = () => {
    for (const path of transaction.leftovers) rmSync(path, { force: true });
  };
  try {
    work(transaction);
  } catch (error) {
    for (const undo of transaction.undo.reverse()) tryTo('put the earlier files back', undo);
    finish();
    throw error;
  }
  finish();
}
