import { expect, test } from 'vitest';
import { fromSources, runNode } from './support/child-process.js';

const run = async (path) =>
  (await runNode(fromSources(new URL(`../examples/${path}`, import.meta.url)))).split('\n');

test('the demo shows the bad row, and the answer then and now', async () => {
  expect(await run('demo/demo.ts')).toEqual(
    expect.arrayContaining([
      '  2026-03-05: 3 read, 1 added, 1 unchanged, 1 deleted, 1 rejected',
      expect.stringMatching(
        /^ {2}line 3, column "balance" is not a number.*: C2,Linden Bakery,West,seventy$/,
      ),
      '  as the report knew it: 120.00',
      '  as we know it now:     480.00',
      '  2026-03-03 to 2026-03-04: 480.00',
    ]),
  );
});

test('the change feed gives one timeline from batches out of order', async () => {
  expect(await run('change-feed.ts')).toEqual([
    'The timeline:',
    '  2026-03-01T08:00:00.000Z to 2026-03-01T14:30:00.000Z: collected',
    '  2026-03-01T14:30:00.000Z to 2026-03-02T09:15:00.000Z: sorted',
    '  2026-03-02T09:15:00.000Z to 2026-03-09T00:00:00.000Z: delivered',
    'What the second run changed:',
    '  added from 2026-03-01T08:00:00.000Z: collected',
    '  added from 2026-03-01T14:30:00.000Z: sorted',
    '',
  ]);
});

test('the star schema joins sales to the prices of their day and to the fused customer', async () => {
  expect(await run('star-schema.ts')).toEqual([
    'Missing products: jam',
    'Missing products: none',
    'Receipt 1: 2 tea at 3.20, North',
    'Receipt 2: 1 jam at 4.10, North',
    '',
  ]);
});

test('an imported dbt snapshot keeps its gaps, and a daily load carries on from it', async () => {
  expect(await run('dbt-snapshot.ts')).toEqual([
    'The first daily load: 1 unchanged, 1 changed',
    'A 2026-01-05 to 2026-02-01: free',
    'A 2026-02-01 to 9999-12-31: team',
    'B 2026-01-05 to 2026-01-20: free',
    'B 2026-02-10 to 2026-03-01: free',
    'B 2026-03-01 to 9999-12-31: team',
    '',
  ]);
});
