import { Readable } from 'node:stream';
import { debezium, type FileInput, type FileSource } from '@red/connectors';
import type { Assignment } from '../../flag-values.js';
import { usageError } from '../../session/explain-error.js';

/** The flags for Debezium's events. */
export interface EventFlags {
  readonly sourceTable?: readonly string[];
  readonly encodings?: readonly Assignment[];
  readonly placeholder?: string;
}

export function openEvents(
  input: FileInput,
  fileOptions: object,
  { sourceTable, encodings, placeholder }: EventFlags,
): FileSource {
  // In object mode, each chunk would count as one event.
  const content = input instanceof Readable ? Readable.from(input, { objectMode: false }) : input;
  return debezium(content, {
    ...fileOptions,
    table: sourceTable,
    encodings: encodings && Object.fromEntries(encodings),
    placeholder,
  });
}

export function refuseEventFlags({ sourceTable, encodings, placeholder }: EventFlags): void {
  if ((sourceTable ?? encodings ?? placeholder) === undefined) return;
  throw usageError('--source-table, --encodings and --placeholder need --input-format debezium.');
}
