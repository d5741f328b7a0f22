import { expect, test } from 'vitest';
import { serverUrl } from '../../../test/support/adapters.js';
import { fromSources, runNode } from '../../../test/support/child-process.js';

const run = (url) =>
  runNode(fromSources(new URL('../../../examples/warehouse/run.ts', import.meta.url)), {
    env: { ...process.env, DATABASE_URL: url },
  });

const afterApplying = `Jobs:
  customers: done
  orders: done
  revenue: done
Revenue:
  {"country":"AT","total":"52.00"}
The customers that the role "austria" sees:
  {"id":"C1","name":"Ada Winter","email":null,"country":"AT"}
  {"id":"C4","name":"Dev Anand","email":null,"country":"AT"}
Jobs after C1 is erased, with the API still sending the order:
  customers: idle
  orders: done
  revenue: done
That order:
  {"id":"O1","customer":null,"address":null,"total":"40.00"}
The customers that "austria" sees now:
  {"id":"C4","name":"Dev Anand","email":null,"country":"AT"}
Status:
  customer: up to date
  shop_order: up to date
`;

test('the example warehouse runs on embedded', async () => {
  expect(await run('')).toContain(afterApplying);
});

test.skipIf(!serverUrl)('the example warehouse runs unchanged on a server', async () => {
  expect(await run(serverUrl)).toContain(afterApplying);
});
