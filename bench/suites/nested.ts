import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { csv, jsonLines } from '@red/connectors';
import { connect, type Database, defineTable, type Table } from '@red/core';
import { historise, historiseAll, type LoadResult, retypeColumns } from '@red/historisation';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const linesPerOrder = 3;
const dates = ['2026-03-01', '2026-03-02'];
const types = {
  id: 'integer',
  amount: 'numeric',
  since: 'date',
  seen: 'timestamp',
  active: 'boolean',
} as const;

function ordersWith(from: (path: string) => string[]): Table {
  const columns = {
    id: 'integer',
    total: 'numeric',
    name: { type: 'text', from: from('customer.name') },
    city: { type: 'text', from: from('customer.address.city') },
  } as const;
  return defineTable({ name: 'purchase', key: ['id'], columns });
}

const line = defineTable({
  name: 'line',
  key: ['purchase', 'position'],
  columns: {
    purchase: { type: 'integer', references: 'purchase' },
    position: 'integer',
    sku: 'text',
    quantity: 'integer',
  },
});

function requireCount(
  results: readonly (LoadResult | undefined)[],
  count: 'added' | 'unchanged',
  expected: number,
): void {
  const found = results.reduce((sum, result) => sum + (result?.counts[count] ?? 0), 0);
  if (found < expected) throw new Error(`${found} records were ${count}, where ${expected} were expected.`);
}

/** Nested records beside the same data in flat files, and a change of types beside a new load. */
export default async function* nested({
  url,
  folder,
  rows,
  rounds,
}: BenchContext): AsyncGenerator<Comparison> {
  const orders = Math.round(rows / (1 + linesPerOrder));
  const items = (id: number, day: number): { sku: string; quantity: number }[] =>
    Array.from({ length: linesPerOrder }, (_, at) => ({
      sku: `S${(id * 7 + at) % 9973}`,
      quantity: id % 100 === 0 ? day + 1 : at + 1,
    }));
  function write(
    name: string,
    count: number,
    recordsOf: (id: number) => string[],
    header: string[] = [],
  ): string {
    const path = join(folder, name);
    writeFileSync(
      path,
      `${[...header, ...Array.from({ length: count }, (_, id) => recordsOf(id)).flat()].join('\n')}\n`,
    );
    return path;
  }
  const files = dates.map((_, day) => {
    const head = (id: number): object => ({ id, total: id % 100 === 0 ? day : 12.5 });
    const [name, city] = [
      (id: number): string => `Customer ${id}`,
      (id: number): string => `City ${id % 500}`,
    ];
    return {
      nested: write(`nested${day}.jsonl`, orders, (id) => [
        JSON.stringify({
          ...head(id),
          customer: { name: name(id), address: { city: city(id) } },
          lines: items(id, day),
        }),
      ]),
      orders: write(`orders${day}.jsonl`, orders, (id) => [
        JSON.stringify({ ...head(id), name: name(id), city: city(id) }),
      ]),
      lines: write(`lines${day}.jsonl`, orders, (purchase) =>
        items(purchase, day).map((item, position) => JSON.stringify({ purchase, position, ...item })),
      ),
    };
  });
  const accounts = write(
    'accounts.csv',
    rows,
    (id) => [
      `${id},${id % 9973}.50,2020-01-${10 + (id % 19)},2020-02-01 10:${10 + (id % 49)}:00,${id % 2 === 0}`,
    ],
    [Object.keys(types).join()],
  );

  const times = new Map<string, number[]>();
  async function time(what: string, work: () => Promise<unknown>): Promise<void> {
    times.set(what, [...(times.get(what) ?? []), await seconds(work)]);
  }
  async function loadOrders(ofNested: Database, ofFlat: Database): Promise<void> {
    for (const [day, paths] of files.entries()) {
      const businessDate = dates[day];
      const check = (results: (LoadResult | undefined)[]): void =>
        requireCount(results, day === 0 ? 'added' : 'unchanged', 0.98 * orders * (1 + linesPerOrder));
      await time(`nested ${day}`, async () => {
        const children = [{ table: line, from: 'lines', position: 'position' }];
        const result = await historise(
          ofNested,
          ordersWith((path) => [path]),
          jsonLines(paths.nested),
          { businessDate, children },
        );
        check([result, result.children?.line]);
      });
      await time(`flat ${day}`, async () => {
        const loads = [
          { table: ordersWith(() => []), source: jsonLines(paths.orders), businessDate },
          { table: line, source: jsonLines(paths.lines), businessDate },
        ];
        check(await historiseAll(ofFlat, loads));
      });
    }
  }
  async function retype(ofText: Database, ofTyped: Database): Promise<void> {
    const asText = Object.fromEntries(Object.keys(types).map((name) => [name, 'text' as const]));
    const typed = defineTable({ name: 'account', key: ['id'], columns: types });
    await historise(ofText, defineTable({ name: 'account', key: ['id'], columns: asText }), csv(accounts), {
      businessDate: dates[0],
    });
    await time('retype', () => retypeColumns(ofText, 'account', types));
    await time('typed', () => historise(ofTyped, typed, csv(accounts)));
    requireCount(
      [await historise(ofText, typed, csv(accounts), { businessDate: dates[1] })],
      'unchanged',
      rows,
    );
  }

  for (let round = 0; round < rounds; round++) {
    const [first, second] = [
      await connect(url, { prefix: `a${round}` }),
      await connect(url, { prefix: `b${round}` }),
    ];
    try {
      await loadOrders(first, second);
      await retype(first, second);
    } finally {
      await Promise.all([first.close(), second.close()]);
    }
  }
  const compare = (work: string, own: string, alternative: string, other: string): Comparison => ({
    work,
    redSeconds: median(times.get(own) ?? []),
    alternative,
    alternativeSeconds: median(times.get(other) ?? []),
  });
  const flat = 'The same rows from two flat files';
  yield compare(
    `First load of ${orders} orders with paths and ${linesPerOrder} lines each`,
    'nested 0',
    flat,
    'flat 0',
  );
  yield compare('The next day, with 1% changed', 'nested 1', flat, 'flat 1');
  yield compare(
    `Retyping five text columns of ${rows} rows`,
    'retype',
    'A first load with those types',
    'typed',
  );
}
