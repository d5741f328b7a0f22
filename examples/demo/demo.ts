import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { csv } from '@red/connectors';
import { defineTable } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { historise, type LoadResult, read, rejects, versions } from '@red/historisation';

const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: { id: 'text', name: 'text', region: 'text', balance: 'numeric' },
});

const folder = mkdtempSync(join(tmpdir(), 'red-demo-'));
console.log('Starting Postgres in a temporary folder...');
const db = await openEmbedded(folder);

async function load(businessDate: string): Promise<LoadResult> {
  const file = new URL(`extracts/customers-${businessDate}.csv`, import.meta.url);
  const run = await historise(db, customer, csv(file), { businessDate });
  const counts = Object.entries(run.counts).filter(([, count]) => count > 0);
  console.log(`  ${businessDate}: ${counts.map(([name, count]) => `${count} ${name}`).join(', ')}`);
  return run;
}

try {
  console.log('\nThree daily extracts arrive. The one for 3 March is missing.');
  await load('2026-03-02');
  await load('2026-03-04');
  const { knownAt } = await load('2026-03-05');

  console.log('\nOne record was bad. It is kept aside, and its customer keeps the last good row.');
  for (const { line, column, reason, record } of await rejects(db, customer)) {
    console.log(`  line ${line}, column "${column}" ${reason}: ${record}`);
  }

  console.log('\nA report goes out. Then the missing extract turns up.');
  await load('2026-03-03');

  console.log("\nWhat was Harbour Books' balance on 3 March?");
  const question = { on: '2026-03-03', where: { id: 'C1' } };
  const [then] = await read(db, customer, { ...question, knownAt });
  const [now] = await read(db, customer, question);
  console.log(`  as the report knew it: ${then?.balance}\n  as we know it now:     ${now?.balance}`);

  console.log('\nThe late value ends on 4 March, although that extract changed nothing for this customer.');
  for (const { from, to, row } of await versions(db, customer, { id: 'C1' })) {
    console.log(`  ${from} to ${to}: ${row.balance}`);
  }
} finally {
  await db.close();
  rmSync(folder, { recursive: true });
}
