import { type Database, RedError, transact } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { refuseBeyond } from '../limits.js';
import { onFirstUse } from '../schemas.js';
import { storableName } from '../storable-text.js';
import { type LogLevel, logEntry, type NewLogEntry } from './log-entry.js';
import type { RunCounts, RunHandle } from './run.js';
import { runStoreOf } from './store-of.js';

export interface LogOptions {
  readonly level?: LogLevel | undefined;
  readonly code?: string | undefined;
  /** JSON. */
  readonly details?: Readonly<Record<string, unknown>> | undefined;
}

/** The run, as the application's work sees it. */
export interface ActiveRun extends RunHandle {
  /** Appends to the log. The entry stays if the run fails. */
  log(message: string, options?: LogOptions): void;
  /** Adds to the figures of a table, such as `{ inserted: 10 }`. */
  count(table: string, figures: Readonly<Record<string, number>>): void;
}

const schemas = onFirstUse(() => ({
  entry: z.strictObject({
    message: z.string(),
    level: z.enum(['info', 'warning', 'error']).default('info'),
    code: storableName.default('MESSAGE'),
    details: z.record(z.string(), z.json().optional()).optional(),
  }),
  count: z.object({ table: storableName, figures: z.record(storableName, z.number()) }),
}));

/** Collects what the work reports. Without a transaction to wait for, entries are written as they come. */
export class RunJournal {
  readonly run: ActiveRun;
  /** Entries that are not in the database yet. */
  readonly unwritten: NewLogEntry[] = [];
  readonly #figures = new Map<string, Map<string, number>>();
  readonly #writeTo: Database | undefined;
  #writing: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(handle: RunHandle, writeTo: Database | undefined) {
    this.#writeTo = writeTo;
    this.run = {
      ...handle,
      log: (message, options) => this.#log(message, options),
      count: (table, figures) => this.#count(table, figures),
    };
  }

  get counts(): RunCounts {
    return Object.fromEntries([...this.#figures].map(([table, sums]) => [table, Object.fromEntries(sums)]));
  }

  /** Forgets what an attempt that was rolled back has reported. */
  reset(): void {
    this.unwritten.length = 0;
    this.#figures.clear();
    this.#closed = false;
  }

  /** Takes no more reports, and waits for the writes under way. */
  close(): Promise<void> {
    this.#closed = true;
    return this.#writing;
  }

  #log(text: string, options: LogOptions | undefined): void {
    this.#refuseIfClosed();
    const given = { ...options, message: text };
    const { level, code, message, details } = checkInput(schemas().entry, given, 'The log entry');
    const entry = { ...logEntry(level, code, message, details), at: new Date().toISOString() };
    refuseBeyond(
      'logEntryBytes',
      Buffer.byteLength(JSON.stringify(entry)),
      'Too many bytes in the log entry',
    );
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

  #count(table: string, figures: Readonly<Record<string, number>>): void {
    this.#refuseIfClosed();
    checkInput(schemas().count, { table, figures }, 'The count');
    const sums = this.#figures.get(table) ?? new Map<string, number>();
    for (const [name, figure] of Object.entries(figures)) sums.set(name, (sums.get(name) ?? 0) + figure);
    this.#figures.set(table, sums);
  }

  #refuseIfClosed(): void {
    if (!this.#closed) return;
    throw new RedError(
      'RUN_NOT_RUNNING',
      `Run ${this.run.id} has ended. Await all work that reports to it.`,
      {
        details: { run: this.run.id },
      },
    );
  }
}
