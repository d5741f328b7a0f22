import { RedError } from '@red/core';
import { madeStorable } from '../storable-text.js';

export type LogLevel = 'info' | 'warning' | 'error';

export interface NewLogEntry {
  /** Where it is absent, the time of writing. */
  readonly at?: string;
  readonly level: LogLevel;
  readonly code: string;
  readonly message: string;
  readonly details: Readonly<Record<string, unknown>>;
}

export interface LogEntry extends NewLogEntry {
  readonly run: number;
  readonly at: string;
}

/** Takes a copy of `details` as JSON, so that every adapter gives the same back. */
export function logEntry(level: LogLevel, code: string, message: string, details: object = {}): NewLogEntry {
  const json = JSON.stringify(details, (_, value) => (typeof value === 'bigint' ? String(value) : value));
  return { level, code: madeStorable(code), message: madeStorable(message), details: JSON.parse(json) };
}

/** Only RED's own errors are known to quote no row. */
export function entryOfError(error: unknown): NewLogEntry {
  if (!(error instanceof RedError)) {
    const type = error instanceof Error ? error.constructor.name : typeof error;
    return logEntry('error', 'APPLICATION_ERROR', `The run failed with ${type}.`, { type });
  }
  try {
    const { code, message, details, remedies } = error;
    return logEntry('error', code, message, remedies.length > 0 ? { ...details, remedies } : details);
  } catch {
    // Details that are no JSON must not cost the log its entry.
    return logEntry('error', error.code, error.message);
  }
}
