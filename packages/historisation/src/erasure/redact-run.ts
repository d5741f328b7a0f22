import type { Transaction } from '@red/core';
import { findRunsWithin } from '@red/registry';
import { erasedKeysIn, type Redactor } from '@red/surrogate-keys/erasure';
import type { TableState } from '../storage/lifecycle-stores.js';
import type { ControlRecord, Reading } from '../storage/records.js';

/** A run's row in CTL without the erased people in it. `isAbout`: they had rows in its table. */
export function redactRun(record: ControlRecord, redactor: Redactor, isAbout: boolean): ControlRecord {
  const { fileName, author, reason, reading, cursor } = record;
  const kind = isAbout ? 'about' : 'any';
  const isNamed = cursor?.value !== undefined && redactor.names(cursor.value, 'any');
  return {
    ...record,
    fileName: fileName && redactor.name(fileName),
    author: author && redactor.text(author, kind),
    reason: reason && redactor.text(reason, kind),
    reading: reading && redactReading(reading, redactor),
    cursor: cursor && {
      ...cursor,
      name: redactor.name(cursor.name),
      value: isNamed ? undefined : cursor.value,
    },
  };
}

/** The header of a file that had none is somebody's record. */
export function redactReading(reading: Reading, redactor: Redactor): Reading {
  return { ...reading, header: redactor.json(reading.header, 'shared') };
}

/** For a row that is about to be added. It costs nothing in a warehouse that has erased nobody. */
export async function screenRun(
  tx: Transaction,
  { erasedTables }: Pick<TableState, 'erasedTables'>,
  record: ControlRecord,
): Promise<ControlRecord> {
  if (erasedTables.length === 0) return record;
  const { fileName, author, reason, reading, cursor } = record;
  const redactor = await erasedKeysIn(tx, [
    fileName,
    author,
    reason,
    reading?.header,
    cursor?.name,
    cursor?.value,
  ]);
  // The run log has a digest for the name of a file that an erasure has met before.
  const [run] = fileName ? await findRunsWithin(tx, { ids: [record.run] }) : [];
  return redactRun({ ...record, fileName: run?.file?.name ?? fileName }, redactor, false);
}
