import { Readable } from 'node:stream';
import { debezium, type FileInput, type FileSource } from '@red/connectors';
import type { Table } from '@red/core';
import { historise } from '@red/historisation';
import type { Assignment } from '../../flag-values.js';
import { usageError } from '../../session/explain-error.js';
import type { Session } from '../../session/session.js';

/** The flags for Debezium's events. */
export interface EventFlags {
  readonly sourceTable?: readonly string[];
  readonly encodings?: readonly Assignment[];
  readonly placeholder?: string;
  readonly onTruncate?: 'end' | 'skip';
}

export interface EventTarget {
  /** The configured or stored table. One that is made from the file is all text, so it says nothing of the encodings. */
  readonly known: Table | undefined;
  /** Unset while the file is read for its columns. */
  table?: Table;
  /** Unset in a dry run. */
  readonly endRows: ((table: Table, time: string) => Promise<unknown>) | undefined;
}

export function openEvents(
  input: FileInput,
  fileOptions: object,
  { sourceTable, encodings, placeholder, onTruncate }: EventFlags,
  target: EventTarget,
): FileSource {
  const truncate = (time: string): unknown =>
    onTruncate === 'end' && target.table && target.endRows?.(target.table, time);
  // In object mode, each chunk would count as one event.
  const content = input instanceof Readable ? Readable.from(input, { objectMode: false }) : input;
  return debezium(content, {
    ...fileOptions,
    table: sourceTable,
    into: target.known,
    encodings: encodings && Object.fromEntries(encodings),
    placeholder,
    onTruncate: onTruncate && truncate,
  });
}

export function refuseEventFlags({ sourceTable, encodings, placeholder, onTruncate }: EventFlags): void {
  if ((sourceTable ?? encodings ?? placeholder ?? onTruncate) === undefined) return;
  throw usageError(
    '--source-table, --encodings, --placeholder and --on-truncate need --input-format debezium.',
  );
}

/** Ends all rows of a table by an empty full delivery. */
export function rowEnder(session: Session, { domain }: { readonly domain?: string }): EventTarget['endRows'] {
  return async (table, businessDate) => {
    const { user, signal } = session;
    const db = await session.openOrCreate('to load');
    return historise(db, table, [], { businessDate, domain, force: true, user, signal });
  };
}
