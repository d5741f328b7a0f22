import { type Database, transact } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { checkLimit } from '../limits.js';
import { type LogLevel, logEntry, type NewLogEntry } from '../runs/model/log-entry.js';
import type { RunCounts, RunHandle } from '../runs/model/run.js';
import { runNotRunning } from '../runs/model/run-errors.js';
import { runStoreOf } from '../runs/store/store-of.js';
import { onFirstUse, storableName } from '../schemas.js';

/** The options of `run.log`. The defaults are the level `info` and the code `MESSAGE`. */
export interface LogOptions {
  readonly level?: LogLevel | undefined;
  readonly code?: string | undefined;
  /** Any values that JSON can hold. */
  readonly details?: Readonly<Record<string, unknown>> | undefined;
}

/** The run, as the application's work sees it. */
export interface ActiveRun extends RunHandle {
  /** Appends to the log. The entry stays if the run fails. */
  log(message: string, options?: LogOptions): void;
  /** Adds to the counts of a table, such as `{ inserted: 10 }`. */
  count(table: string, counts: Readonly<Record<string, number>>): void;
}

const schemas = onFirstUse(() => ({
  entry: z.strictObject({
    message: z.string(),
    level: z.enum(['info', 'warning', 'error']).default('info'),
    code: storableName.default('MESSAGE'),
    details: z.record(z.string(), z.json().optional()).optional(),
  }),
  count: z.object({ table: storableName, counts: z.record(storableName, z.number()) }),
}));

/** Collects the log entries and counts of the work. Entries are stored at once with `writeTo`, else at the end. */
export class RunJournal {
  readonly run: ActiveRun;
  /** Entries that are not in the database yet. */
  readonly unwritten: NewLogEntry[] = [];
  readonly #counts = new Map<string, Map<string, number>>();
  readonly #writeTo: Database | undefined;
  #writing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(handle: RunHandle, writeTo: Database | undefined) {
    this.#writeTo = writeTo;
    this.run = {
      ...handle,
      log: (message, options) => this.#log(message, options),
      count: (table, counts) => this.#count(table, counts),
    };
  }

  get counts(): RunCounts {
    return Object.fromEntries([...this.#counts].map(([table, sums]) => [table, Object.fromEntries(sums)]));
  }

  /** Forgets what an attempt that was rolled back has reported. */
  reset(): void {
    this.unwritten.length = 0;
    this.#counts.clear();
    this.#closed = false;
  }

  /** Refuses further entries and counts, and waits for the writes that have begun. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#writing;
  }

  #log(text: string, options: LogOptions | undefined): void {
    this.#refuseIfClosed();
    const given = { ...options, message: text };
    const { level, code, message, details } = checkInput(schemas().entry, given, 'The log entry');
    const entry = { ...logEntry(level, code, message, details), at: new Date().toISOString() };
    checkLimit('logEntryBytes', Buffer.byteLength(JSON.stringify(entry)), 'Too many bytes in the log entry');
    this.unwritten.push(entry);
    const db = this.#writeTo;
    // Entries that cannot be written now go with the next one, or with the end of the run.
    if (db) this.#writing = this.#writing.then(() => this.#write(db)).catch(() => {});
  }

  async #write(db: Database): Promise<void> {
    if (this.unwritten.length === 0) return;
    const entries = [...this.unwritten];
    await transact(db, (tx) => runStoreOf(tx).append(this.run.id, entries));
    this.unwritten.splice(0, entries.length);
  }

  #count(table: string, counts: Readonly<Record<string, number>>): void {
    this.#refuseIfClosed();
    checkInput(schemas().count, { table, counts }, 'The count');
    const sums = this.#counts.get(table) ?? new Map<string, number>();
    for (const [name, count] of Object.entries(counts)) sums.set(name, (sums.get(name) ?? 0) + count);
    this.#counts.set(table, sums);
  }

  #refuseIfClosed(): void {
    if (this.#closed) throw runNotRunning(this.run.id, 'has ended. Await all work that reports to it.');
  }
}
