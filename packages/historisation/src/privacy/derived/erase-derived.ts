import type { Transaction } from '@red/core';
import type { TableKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { eraseText, type TextErasure } from '../text/erase-text.js';
import type { PersonalIdentifier } from '../text/identifiers.js';
import { eraseFromMarts, eraseFromMartsReading, type MartErasure } from './erase-from-marts.js';

/** What an erasure has done to historised and linked tables. */
export interface ErasedRows {
  /** The historised tables that it has locked, the subjects' table first. */
  readonly tables: readonly StoredTable[];
  /** The tables that it has changed, by the names that marts know. */
  readonly changed: readonly string[];
  readonly identifiers: readonly PersonalIdentifier[];
  /** The subjects who were just erased. */
  readonly subjects?: readonly TableKey[];
  /** If set, the columns that say who changed a tracked table are searched too: at least in these tables. */
  readonly linkedTables?: readonly string[];
}

export interface DerivedErasure {
  readonly marts: readonly MartErasure[];
  readonly text: TextErasure;
}

/** After rows were erased, erases the same data from materialised marts and from text. */
export async function eraseDerived(
  tx: Transaction,
  { tables, changed, identifiers, subjects = [], linkedTables }: ErasedRows,
): Promise<DerivedErasure> {
  // The marts go first, because a grant keeps a value that a mart's row still has.
  const marts = await eraseFromMarts(tx, changed, subjects);
  const text = await eraseText(tx, tables, identifiers, linkedTables);
  if (tx.kind === 'memory') return { marts, text };
  // A mart may also read a table whose text was just redacted, such as the run log.
  const readingText = await eraseFromMartsReading(tx, text.relations, subjects);
  const more = readingText.filter(({ mart }) => !marts.some((done) => done.mart === mart));
  return { marts: [...marts, ...more], text };
}
