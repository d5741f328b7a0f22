import type { Transaction } from '@red/core';
import type { Redactor, SearchedTable } from '@red/surrogate-keys/internal';
import type { TableKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { namesOf } from '../../views/sql/qualified-names.js';
import { eraseText, type TextErasure } from '../text/erase-text.js';
import type { PersonalIdentifier } from '../text/identifiers.js';
import { eraseFromMarts, type MartErasure } from './erase-from-marts.js';

/** What an erasure has done to historised and linked tables. */
export interface ErasedRows {
  /** The historised tables that it has locked. */
  readonly tables: readonly StoredTable[];
  /** The tables that it has changed, as marts name them. */
  readonly changed: readonly string[];
  readonly identifiers: readonly PersonalIdentifier[];
  /** Those who have just entered the ledger. */
  readonly subjects?: readonly TableKey[];
}

/** Carries an erasure of rows into marts and text. `searchFirst` redacts places that only the caller knows. */
export async function eraseDerived(
  tx: Transaction,
  { tables, changed, identifiers, subjects = [] }: ErasedRows,
  searchFirst?: (redactor: Redactor) => Promise<SearchedTable[]>,
): Promise<{ marts: MartErasure[]; text: TextErasure }> {
  // The marts go first, since a grant keeps a value that one of their rows still has.
  const marts = await eraseFromMarts(tx, changed, subjects);
  const text = await eraseText(tx, tables, identifiers, searchFirst);
  if (tx.kind === 'memory') return { marts, text };
  const redacted = (await namesOf(tx, text.relations)).map(({ schema, name }) => `${schema}.${name}`);
  const readingText = await eraseFromMarts(tx, redacted, subjects);
  const more = readingText.filter(({ mart }) => !marts.some((done) => done.mart === mart));
  return { marts: [...marts, ...more], text };
}
