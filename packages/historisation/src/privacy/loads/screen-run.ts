import type { Transaction } from '@red/core';
import { findRunsWithin } from '@red/registry/internal';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import { findValidCursor } from '../../history/valid-cursor.js';
import { redactRun } from '../../model/privacy/redact-run.js';
import type { TableState } from '../../model/records/privacy-records.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';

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
  const earlier = await findValidCursor(control, record.domain, screened.cursor.name);
  return { ...screened, cursor: { ...screened.cursor, value: earlier.record?.cursor?.value } };
}
