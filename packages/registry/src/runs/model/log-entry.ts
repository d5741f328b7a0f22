import { RedError } from '@red/core';
import { isError, madeStorable } from '@red/core/internal';

/** How serious a log entry is. */
export type LogLevel = 'info' | 'warning' | 'error';

export interface NewLogEntry {
  /** Defaults to the time at which the entry is stored. */
  readonly at?: string;
  readonly level: LogLevel;
  readonly code: string;
  readonly message: string;
  readonly details: Readonly<Record<string, unknown>>;
}

/** An entry of a run's log, as `runLog` returns it. */
export interface LogEntry extends NewLogEntry {
  readonly run: number;
  readonly at: string;
}

/** Copies `details` through JSON, so that every adapter returns the same values. */
export function logEntry(level: LogLevel, code: string, message: string, details: object = {}): NewLogEntry {
  const json = JSON.stringify(details, (_, value) => (typeof value === 'bigint' ? String(value) : value));
  return { level, code: madeStorable(code), message: madeStorable(message), details: JSON.parse(json) };
}

/** Logs only the type of an application's error, because its message may quote a row. */
export function entryOfError(error: unknown): NewLogEntry {
  if (!(error instanceof RedError)) {
    const type = isError(error) ? error.constructor.name : typeof error;
    return logEntry('error', 'APPLICATION_ERROR', `The run failed with ${type}.`, { type });
  }
  try {
    const { code, message, details, remedies } = error;
    return logEntry('error', code, message, remedies.length > 0 ? { ...details, remedies } : details);
  } catch {
    // The details cannot be written as JSON. Log the entry without them.
    return logEntry('error', error.code, error.message);
  }
}
