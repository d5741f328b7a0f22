import type { Transaction } from '@red/core';
import type { TableState } from '../../model/records/privacy-records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { rowAfter } from '../../model/timeline/apply-statements.js';
import type { IncomingStatement } from '../../model/timeline/key-history.js';
import { openRecordScreen } from './screen-records.js';

/**
 * What erasure says to one statement: `clear` if it has nothing to do with an erased person, and `forbidden` if it has
 * their key or values. `allowed` is one on their anonymised row. `fields` has the key also where the statement has no row.
 */
export async function screenEdit(
  tx: Transaction,
  layout: RowLayout,
  state: TableState,
  { domain, incoming, fields }: { domain: string; incoming: IncomingStatement; fields: readonly string[] },
): Promise<'clear' | 'allowed' | 'forbidden'> {
  let isErased = false;
  const screen = await openRecordScreen(
    tx,
    layout,
    { ...state, horizon: undefined },
    {
      delivery: { mode: 'edit', domain, date: incoming.from },
      isRereading: false,
      readKeys: () => [[...fields]],
      onErased: () => {
        isErased = true;
      },
    },
  );
  const key = layout.keyOf(fields);
  const record = { ordinal: 0, line: 1, text: '', fingerprint: undefined, key, incoming, problem: undefined };
  const [left] = (await screen?.([record])) ?? [];
  if (!isErased) return 'clear';
  const row = left?.incoming && rowAfter(incoming.row, left.incoming, layout);
  return left?.key === key && !left.suppressed && row === incoming.row ? 'allowed' : 'forbidden';
}
