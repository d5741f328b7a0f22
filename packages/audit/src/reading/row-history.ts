import { checkInput, type Database, signalOption, sql, timestampToIso } from '@red/core';
import { z } from 'zod';
import type { TableName } from '../tracking/find-relation.js';
import { changesOf, type RowChange, type RowEntry } from './changes-of.js';
import { entriesOf } from './entries.js';
import { type Key, keyValues, rowOf } from './row-values.js';
import { withHistory } from './with-history.js';

/** What each transaction did to the row with this key, oldest first. */
export async function rowHistory(
  db: Database,
  table: TableName,
  key: Key,
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<RowChange[]> {
  const { signal } = checkInput(
    z.strictObject({ signal: signalOption }),
    options,
    'The options of rowHistory()',
  );
  return withHistory(db, table, signal, async (tx, found) => {
    const source = entriesOf(tx.db, found);
    const { entries, rows, row, keyList } = source;
    const ofKey = sql`(${keyList}) = (${keyValues(source, key)})`;
    // One statement, so that the entries and the row are of one moment.
    const states = await tx.query(sql`
      with own as (select * from ${entries} as entry where ${ofKey}),
      ends as (
        select transaction, began, max(at) as last_write
        from ${entries} as entry
        where began = any(array(select began from own))
        group by transaction, began
      )
      select ${row}, step, position, transaction || ' ' || began as transaction, last_write, operation, gain,
             role, user_name, batch
      from own join ends using (transaction, began)
      union all
      select ${row}, null, null, null, null, null, null, null, null, null from ${rows} as live where ${ofKey}
      order by step, position`);
    const current = states.find(({ step }) => step === null);
    const written = states
      .filter((state) => state !== current)
      .map((state) => ({
        transaction: state.transaction as string,
        operation: state.operation as RowEntry['operation'],
        gain: Number(state.gain),
        at: timestampToIso(state.last_write as string),
        role: state.role as string,
        user: (state.user_name ?? state.role) as string,
        batch: state.batch === null ? undefined : Number(state.batch),
        row: rowOf(source, state),
      }));
    return changesOf(written, current && rowOf(source, current));
  });
}
