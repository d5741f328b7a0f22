import type { Transaction } from '@red/core';
import { MentionReader } from '../../delivery/mention-reader.js';
import { realignFields } from '../../delivery/realign-fields.js';
import { replaceRejects } from '../../history/stored-rejects.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { fieldFormats } from '../../model/table/field-formats.js';
import { flatFieldsOf } from '../../model/table/nested-names.js';
import { isPersonal } from '../../model/table/personal-columns.js';
import { retypedColumns } from '../../model/table/retyped-columns.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { adoptRules } from '../ledger/erasure-rules.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';
import { hideRestrictedLater, recheckKeysLater, withRecheck } from './recheck.js';

/**
 * Applies the ledger and the restrictions again after a definition has changed. A new reference, or a column that has
 * become personal, can show that stored data is a subject's. `origins` has each column's position in `previous`.
 */
export function recheckDefinition(
  tx: Transaction,
  previous: StoredTable | undefined,
  next: StoredTable,
  origins: readonly number[],
): Promise<void> {
  const layout = new RowLayout(next);
  const before = (name: string): StoredTable['columns'][number] | undefined =>
    previous?.columns[origins[layout.positionsOf([name])[0] as number] as number];
  // In its new type, a text may be another key than before: `007` is then 7.
  const hasRetypedKeys = retypedColumns(previous, next, origins).some(
    ({ column, inKey }) => inKey || next.references.some(({ columns }) => columns.includes(column.name)),
  );
  const hasNewReference = next.references.some(
    ({ table, columns }) =>
      !previous?.references.some(
        (old) =>
          old.table === table &&
          old.columns.every((name, index) => name === before(columns[index] as string)?.name),
      ),
  );
  const hasNewPersonalColumn = next.columns.some(
    (column) => isPersonal(column) && !isPersonal(before(column.name) ?? column),
  );
  const lostReference = (previous?.references.length ?? 0) > next.references.length;

  return withRecheck(tx, async () => {
    if (!hasNewReference && !hasNewPersonalColumn && !lostReference && !hasRetypedKeys) return;
    const storage = storageOf(tx);
    if ((await storage.restriction.subjects()).size > 0) hideRestrictedLater(tx);
    if (hasNewReference) await adoptRules(tx);
    if (!previous) return;
    if (hasNewReference || hasRetypedKeys) await updateMentions(tx, layout, hasRetypedKeys);
    const erasedTables = await storage.ledger.erasedTables();
    if (await LedgerMatcher.open(tx, layout, erasedTables)) recheckKeysLater(tx, next.name, 'all');
  });
}

/**
 * After a reference was added or a key retyped, reads the rejects again for the keys that they mention. Staged records cannot be
 * read again, so those that stored no row are removed.
 */
async function updateMentions(tx: Transaction, layout: RowLayout, withOwnKey: boolean): Promise<void> {
  const { table } = layout;
  const stores = storageOf(tx).table(table);
  const readings = new Map((await stores.control.list({})).map(({ run, reading }) => [run, reading]));
  const changed = (await stores.rejects.find({})).flatMap((reject) => {
    const given = new Map(flatFieldsOf(table, reject));
    const { header: stored, spelling: valueFormat = {} } = readings.get(reject.run) ?? {};
    // Only a ragged record has fields that its header lacks a name for. Any other may have values that only a new path finds.
    const header = stored && reject.code === 'FIELD_COUNT' ? stored : [...given.keys()];
    const surplus = [...given.keys()].filter((name) => !header.includes(name));
    const values = [...header, ...surplus].map((name) => given.get(name));
    const reader = new MentionReader(
      layout,
      placesInHeader(table, reject.domain, header),
      fieldFormats(table, reject, header, valueFormat),
    );
    const delivered = values.slice(0, reject.code === 'FIELD_COUNT' ? given.size : header.length);
    const rows = reader.rows(realignFields(reject.record, delivered, header.length, reader.places));
    const own = reject.bsk === undefined || withOwnKey ? undefined : layout.keyOf(rows[0] as string[]);
    const mentions = [...new Set([...reject.mentions, ...reader.mentions(rows, own)])];
    return mentions.length > reject.mentions.length ? { ...reject, mentions } : [];
  });
  replaceRejects(stores, changed);
  stores.staging.remove({ withoutStoredRow: true });
}
