import type { Transaction } from '@red/core';
import { findRunsWithin } from '@red/registry';
import { erasedKeysIn, type Redactor } from '@red/surrogate-keys/erasure';
import type { StoredTable } from '../definition/stored-table.js';
import { findStandingCursor } from '../load/standing-cursor.js';
import type { TableState } from '../storage/lifecycle-stores.js';
import type { ControlRecord, Reading } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';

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

/** The header of a file that had none is somebody's record, and a source's memo may repeat its cursor. */
export function redactReading(reading: Reading, redactor: Redactor): Reading {
  const { header, resumption } = reading;
  const memo = resumption?.memo;
  return {
    ...reading,
    header: redactor.json(header, 'shared'),
    ...(resumption && {
      resumption: {
        ...resumption,
        fields: redactor.json(resumption.fields, 'shared'),
        memo: memo && redactor.names(memo, 'any') ? undefined : memo,
      },
    }),
  };
}

/** For a row that is about to be added. It costs nothing in a warehouse that has erased nobody. */
export async function screenRun(
  tx: Transaction,
  state: TableState,
  record: ControlRecord,
): Promise<ControlRecord> {
  if (state.erasedTables.length === 0) return record;
  const { fileName, author, reason, reading, cursor } = record;
  const ofSource = [cursor?.name, cursor?.value, reading?.header, reading?.resumption?.memo];
  const redactor = await erasedKeysIn(tx, [fileName, author, reason, ofSource]);
  // The run log has a digest for the name of a file that an erasure has met before.
  const [run] = fileName || cursor ? await findRunsWithin(tx, { ids: [record.run] }) : [];
  const screened = redactRun({ ...record, fileName: run?.file?.name ?? fileName }, redactor, false);
  if (!screened.cursor || screened.cursor.value === cursor?.value) return screened;
  // The cursor stays where it was. Without one, each load would read the whole source until another row is its last.
  const storage = storageOf(tx);
  const { control } = storage.table((await storage.catalog.definition(run?.table as string)) as StoredTable);
  const earlier = await findStandingCursor(control, record.domain, screened.cursor.name);
  return { ...screened, cursor: { ...screened.cursor, value: earlier.record?.cursor?.value } };
}
