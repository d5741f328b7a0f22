import type { Transaction } from '@red/core';
import type { NewReject } from '../../delivery/parsed-record.js';
import { unknownTime } from '../../model/privacy/ownership-periods.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import type { TableState } from '../../model/records/privacy-records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';

/** A held load's rejects are stored after its rollback. This leaves out those of people who were erased in between. */
export async function screenRejects(
  tx: Transaction,
  layout: RowLayout,
  { erasedTables }: TableState,
  rejects: readonly NewReject[],
): Promise<readonly NewReject[]> {
  const screen = await LedgerMatcher.open(tx, layout, erasedTables);
  if (!screen) return rejects;
  const dated = rejects.map(({ key, mentions }) => ({
    fields: fieldsOfKey(layout, key ?? '\\N'),
    mentions,
    when: unknownTime,
  }));
  const [matches, mentioned] = [await screen.matchRows(dated), await screen.matchMentions(dated)];
  return rejects.filter(
    (_, index) => !screen.scrub(dated[index]?.fields ?? [], matches[index] ?? []) && !mentioned[index]?.size,
  );
}
