// Imports an existing dbt snapshot as a change feed, so that daily loads can carry on from it.
import { defineTable, inMemory } from '@red/core';
import { historise, versions } from '@red/historisation';

interface SnapshotRow {
  readonly id: string;
  readonly plan: string;
  readonly dbt_valid_from: string;
  readonly dbt_valid_to: string | null;
}

// As from `select * from snapshots.account order by id, dbt_valid_from`.
const snapshot: SnapshotRow[] = [
  { id: 'A', plan: 'free', dbt_valid_from: '2026-01-05 02:00:00', dbt_valid_to: '2026-02-01 02:00:00' },
  { id: 'A', plan: 'team', dbt_valid_from: '2026-02-01 02:00:00', dbt_valid_to: null },
  { id: 'B', plan: 'free', dbt_valid_from: '2026-01-05 02:00:00', dbt_valid_to: '2026-01-20 02:00:00' },
  { id: 'B', plan: 'free', dbt_valid_from: '2026-02-10 02:00:00', dbt_valid_to: null },
];

/** Each row starts a version, and its end is a deletion. Where the next row starts then, that one ranks higher. */
function* asChangeFeed(rows: Iterable<SnapshotRow>): Generator<object> {
  for (const { dbt_valid_from, dbt_valid_to, ...row } of rows) {
    yield { ...row, at: dbt_valid_from, rank: 2, op: 'U' };
    if (dbt_valid_to) yield { id: row.id, at: dbt_valid_to, rank: 1, op: 'D' };
  }
}

const account = defineTable({
  name: 'account',
  key: ['id'],
  businessTime: 'timestamp',
  columns: { id: 'text', plan: 'text' },
});

const db = inMemory();
await historise(db, account, asChangeFeed(snapshot), {
  mode: 'delta',
  dateColumn: 'at',
  sequenceColumn: 'rank',
  deleted: { column: 'op', value: 'D' },
  // dbt's other bookkeeping columns.
  unknownColumns: 'ignore',
});

const today = [
  { id: 'A', plan: 'team' },
  { id: 'B', plan: 'team' },
];
const { counts } = await historise(db, account, today, { businessDate: '2026-03-01T02:00:00Z' });
console.log(`The first daily load: ${counts.unchanged} unchanged, ${counts.changed} changed`);

for (const { id } of today) {
  for (const { from, to, row } of await versions(db, account, { id })) {
    console.log(`${id} ${from.slice(0, 10)} to ${to.slice(0, 10)}: ${row.plan}`);
  }
}
