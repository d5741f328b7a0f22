import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { isSameColumn } from '../model/match-columns.js';
import { entriesOf } from '../storage/entries.js';
import { adm } from '../storage/names.js';
import type { Relation } from '../storage/relation.js';
import { keyColumns, type Tracked, type TrackedRelation } from '../storage/tracked-table.js';

/** Only 24 bits, because a key may be personal data, and erasure does not clean the catalog snapshot. */
const checksumOf = (key: Fragment): Fragment => sql`(hashtext(row(${key})::text) & 16777215)`;

/** Checksums of the first and last key. They reveal a rewrite of the key even if no row has a history entry. */
export async function keyChecksums(tx: SqlTransaction, { label, key }: Relation): Promise<string[]> {
  if (key.length === 0) return [];
  const columns = key.map((name) => identifier(name));
  const end = (direction: string): Fragment => sql`
    (select ${checksumOf(join(columns))} as key_checksum from ${raw(label)} as r
     order by ${join(key.map((name) => sql`${identifier('r', name)} ${raw(direction)}`))} limit 1)`;
  const ends = await tx.query<{ key_checksum: string }>(sql`${end('asc')} union ${end('desc')} order by 1`);
  return ends.map(({ key_checksum }) => key_checksum);
}

/** Whether ALTER TABLE … USING has given rows other keys. A new type alone, such as a wider one, keeps them. */
export async function hasRewrittenKey(
  tx: SqlTransaction,
  found: TrackedRelation,
  before: Tracked,
): Promise<boolean> {
  const rewritten = keyColumns(found.tracked).flatMap((column) => {
    const earlier = keyColumns(before).find((each) => isSameColumn(each, column));
    const isNew = earlier && column.rewrittenSteps.length > earlier.rewrittenSteps.length;
    return isNew ? [{ hasNewType: column.type !== earlier.type }] : [];
  });
  if (rewritten.length === 0 || !before.hasHistory) return false;
  if (rewritten.some(({ hasNewType }) => !hasNewType)) return true;

  const { entries, rowsWhere, keyList } = entriesOf(tx.db, found);
  const rows = rowsWhere(sql`true`);
  // The checksums are ignored after retention, which may have removed the entry for the deletion of such a row.
  const [answer] = await tx.query(sql`
    select exists (select ${keyList} from ${entries} as entry where step > ${before.snapshot?.step ?? '0'}
                   group by ${keyList} having sum(gain) > 0 or bool_and(gain = 0)
                   except select ${keyList} from ${rows} as live)
        or expired_before is null and exists (
             select from unnest(${before.snapshot?.keyChecksums ?? []}::integer[]) as known (checksum)
             where not exists (select from ${rows} as live where ${checksumOf(keyList)} = checksum)
               and not exists (select from ${entries} as entry where gain = -1 and ${checksumOf(keyList)} = checksum)) as lost
    from ${adm(tx.db, 'tracked_table')} where id = ${before.id}`);
  return answer?.lost === 't';
}
