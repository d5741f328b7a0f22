// A change feed whose batches arrive out of order, and a consumer that follows the resulting history.
import { defineTable, inMemory } from '@red/core';
import { changes, historise, type LoadOptions, versions } from '@red/historisation';

const parcel = defineTable({
  name: 'parcel',
  key: ['id'],
  businessTime: 'timestamp',
  columns: { id: 'integer', status: 'text' },
});
const feed: LoadOptions = {
  mode: 'delta',
  dateColumn: 'at',
  sequenceColumn: 'position',
  deleted: { column: 'op', value: 'D' },
};

const earlierBatch = [
  { op: 'I', position: 1, at: '2026-03-01T08:00:00Z', id: 7, status: 'announced' },
  { op: 'U', position: 2, at: '2026-03-01T08:00:00Z', id: 7, status: 'collected' },
  { op: 'U', position: 3, at: '2026-03-01T14:30:00Z', id: 7, status: 'sorted' },
];
const laterBatch = [
  { op: 'U', position: 4, at: '2026-03-02T09:15:00Z', id: 7, status: 'delivered' },
  { op: 'D', position: 5, at: '2026-03-09T00:00:00Z', id: 7 },
];

const db = inMemory();
const first = await historise(db, parcel, laterBatch, feed);
await historise(db, parcel, earlierBatch, feed);

console.log('The timeline:');
for (const { from, to, row } of await versions(db, parcel, { id: 7 }))
  console.log(`  ${from} to ${to}: ${row.status}`);

console.log('What the second run changed:');
for await (const { change, from, after } of changes(db, parcel, { since: first.knownAt })) {
  console.log(`  ${change} from ${from}: ${after?.status}`);
}
