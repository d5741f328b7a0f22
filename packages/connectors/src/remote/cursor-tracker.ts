import { type CursorOptions, secondsOf } from './cursor-options.js';
import { type Position, positionOf, positionText } from './position.js';
import { remoteError } from './remote-error.js';

const defaultOverlap = {
  number: 1_000,
  instant: 15 * 60,
  // Local clocks repeat an hour each autumn.
  'local time': 75 * 60,
  date: 86_400,
};
const furthestZoneSeconds = 14 * 3_600;
const yearOne = Date.parse('0001-01-01T00:00Z') / 1000;

/** Decides where one reading begins, and where it leaves the cursor. */
export class CursorTracker {
  /** Rows from here on are read, this place included. Unset, all are. */
  readonly from: Position | undefined;
  readonly #subject: string;
  readonly #options: CursorOptions;
  readonly #startSeconds: number;
  #kind: Position['kind'] | undefined;
  #greatest: Position | undefined;

  constructor(subject: string, options: CursorOptions, committed: string | undefined, startTime: number) {
    this.#subject = subject;
    this.#options = options;
    this.#startSeconds = Math.floor(startTime / 1000);
    const start = this.#place(committed);
    this.#greatest = start;
    if (!start) return;
    const at = start.at - this.#overlap(start.kind);
    if (start.kind === 'number' || at >= yearOne) this.from = { kind: start.kind, at };
  }

  see(value: unknown): void {
    const position = this.#place(value);
    if (!position || (this.#greatest && position.at <= this.#greatest.at)) return;
    // A row stamped in the future, or while this reading goes on, would hide the changes before it for good.
    const horizon = this.#startSeconds + (position.kind === 'instant' ? 0 : furthestZoneSeconds);
    if (position.kind === 'number' || position.at <= horizon) this.#greatest = position;
  }

  cursor(): string | undefined {
    return this.#greatest && positionText(this.#greatest);
  }

  #place(value: unknown): Position | undefined {
    const position = positionOf(value);
    if (position === null) return undefined;
    if (position === undefined) throw unfitCursor(this.#subject, this.#options.column);
    if (this.#kind === undefined) {
      this.#kind = position.kind;
      // An overlap of the wrong kind should fail the first load, not the second.
      this.#overlap(position.kind);
    }
    if (position.kind === this.#kind) return position;
    throw remoteError(
      'INVALID_CURSOR',
      this.#subject,
      `the cursor "${this.#options.column}" has values of two kinds, ${this.#kind} and ${position.kind}`,
      'If its type has changed, give cursor.name a new value to read all rows again',
    );
  }

  #overlap(kind: Position['kind']): bigint {
    const { overlap, column } = this.#options;
    if (overlap === undefined) return BigInt(defaultOverlap[kind]);
    if (typeof overlap === 'string' && kind !== 'number') return BigInt(secondsOf(overlap));
    if (typeof overlap === 'number' && (kind === 'number' || overlap === 0)) return BigInt(overlap);
    throw remoteError(
      'INVALID_CURSOR',
      this.#subject,
      `the overlap does not suit the cursor "${column}"`,
      kind === 'number' ? 'Give it as a number' : "Give it as a duration, such as '30 minutes'",
    );
  }
}

export function unfitCursor(subject: string, column: string): Error {
  return remoteError(
    'INVALID_CURSOR',
    subject,
    `"${column}" is not among the columns read, or holds neither times nor numbers`,
    'Name another cursor column',
  );
}
