// Temporary files. A job that was killed can't remove its own, so a name tells whose it is.
import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';

const NAME = /^\.tensorpress-(?:([\da-f]{8})-(\d+)-)?[\da-f]{12}\.tmp$/;
// Whether a job on another machine is alive can only be told from when it last wrote.
const ABANDONED_AFTER_MS = 24 * 3600 * 1000;

const thisMachine = () => createHash('sha1').update(hostname()).digest('hex').slice(0, 8);

export const temporaryBeside = (path: string) =>
  join(
    dirname(path),
    `.tensorpress-${thisMachine()}-${process.pid}-${randomBytes(6).toString('hex')}.tmp`,
  );

function isRunning(id: number): boolean {
  try {
    return process.kill(id, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

export function removeAbandonedIn(folder: string): void {
  try {
    for (const name of readdirSync(folder)) {
      const [isOurs, machine, id] = NAME.exec(name) ?? [];
      if (!isOurs) continue;
      const path = join(folder, name);
      const isDead = machine === thisMachine() && !isRunning(Number(id));
      if (isDead || Date.now() - statSync(path).mtimeMs > ABANDONED_AFTER_MS) rmSync(path);
    }
  } catch {
    // They are another user's, or another job is removing them. This one does not need them gone.
  }
}
