import { EventEmitter, once } from 'node:events';
import { allowLateAwait, type FileRange, TemporaryFile, throwIfCancelled } from '@red/core/internal';

interface Held {
  readonly lines: readonly string[];
  readonly length: number;
}

/** The parts of a result that a stream's consumer has not taken yet. Beyond `maxHeld` characters they go to a file. */
export class Backlog {
  readonly #parts: (Held | FileRange)[] = [];
  readonly #file = new TemporaryFile(
    (folder) =>
      `Rows that the stream's reader has not come to could not be kept in ${folder}. ` +
      'Make room there, set TMPDIR, or read fewer rows.',
  );
  #held = 0;

  constructor(private readonly maxHeld: number = 2 ** 25) {}

  add(lines: readonly string[]): void {
    if (this.#held > this.maxHeld) {
      this.#parts.push(this.#file.append(Buffer.from(lines.join('\n'))));
      return;
    }
    // Each string takes about 40 bytes in addition to its text.
    const length = lines.reduce((sum, line) => sum + line.length + 40, 0);
    this.#held += length;
    this.#parts.push({ lines, length });
  }

  take(): readonly string[] | undefined {
    const part = this.#parts.shift();
    if (part && !('lines' in part)) return this.#file.read(part).toString().split('\n');
    this.#held -= part?.length ?? 0;
    return part?.lines;
  }

  close(): void {
    this.#file.close();
  }
}

/** Gives the parts that `send` adds. The sender never waits for the consumer, and is cancelled when that stops. */
export async function* throughBacklog(
  given: AbortSignal | undefined,
  send: (add: (lines: readonly string[]) => void, signal: AbortSignal) => Promise<unknown>,
): AsyncGenerator<readonly string[]> {
  const closed = new AbortController();
  const signal = given ? AbortSignal.any([given, closed.signal]) : closed.signal;
  const backlog = new Backlog();
  const progress = new EventEmitter();
  let ended = false;

  const sending = send((lines) => {
    backlog.add(lines);
    progress.emit('progress');
  }, signal).finally(() => {
    ended = true;
    progress.emit('progress');
  });
  allowLateAwait(sending);

  try {
    for (let lines = backlog.take(); lines || !ended; lines = backlog.take()) {
      throwIfCancelled(signal);
      if (lines) yield lines;
      else await once(progress, 'progress');
    }
    await sending;
  } finally {
    closed.abort();
    await sending.catch(() => {});
    backlog.close();
  }
}
