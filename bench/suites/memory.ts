import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { csv } from '@red/connectors';
import { connect, type Database, inMemory } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { historise, read } from '@red/historisation';
import { CustomerFile, customer } from '../small/customers.js';
import { dayOf, inTurns } from '../small/in-turns.js';
import type { BenchContext, Comparison } from '../suite.js';

const size = 100;
const budgetSeconds = 0.005;
const warmingTurns = 200;

/** Work on 100 rows, as in an application's tests. `--rows` does not apply. */
export default async function memory({ url, folder, rounds }: BenchContext): Promise<Comparison[]> {
  const seed = inMemory();
  await historise(seed, customer, csv(new CustomerFile(folder, size).path), { businessDate: dayOf(0) });
  const objects = await read(seed, customer);
  /** Each day a tenth of the rows has a new name, and the tenth before has its old one again. */
  const deliveryOf = (day: number): typeof objects =>
    objects.map((row, index) => (index % 10 === day % 10 ? { ...row, name: `Name ${day}` } : row));

  const loadFresh = (): Promise<unknown> =>
    historise(inMemory(), customer, objects, { businessDate: dayOf(0) });
  await inTurns(warmingTurns, { loadFresh });
  const fresh = await inTurns(100 * rounds, { loadFresh });

  const handles = {
    memory: inMemory(),
    server: await connect(url),
    embedded: await openEmbedded(join(folder, 'warehouse')),
  };
  const onEach = (
    work: (db: Database, turn: number) => Promise<unknown>,
  ): Promise<Record<keyof typeof handles, number>> =>
    inTurns(30 * rounds, {
      memory: (turn) => work(handles.memory, turn),
      server: (turn) => work(handles.server, turn),
      embedded: (turn) => work(handles.embedded, turn),
    });
  try {
    const loads = await onEach((db, day) =>
      historise(db, customer, deliveryOf(day), { businessDate: dayOf(day) }),
    );
    const reads = await onEach((db, day) => read(db, customer, { on: dayOf(day) }));
    for (const db of Object.values(handles))
      deepStrictEqual(await read(db, customer, { on: dayOf(7) }), deliveryOf(7));

    const timed = { [`A full load of ${size} rows, 20 changed`]: loads, [`Reading ${size} rows`]: reads };
    return [
      {
        work: `A fresh database in memory and a load of ${size} rows`,
        alternative: 'The budget',
        redSeconds: fresh.loadFresh,
        alternativeSeconds: budgetSeconds,
        target: 1,
      },
      ...Object.entries(timed).flatMap(([work, times]) =>
        (['server', 'embedded'] as const).map((engine) => ({
          work: `${work} (${engine})`,
          alternative: 'The same in memory',
          redSeconds: times[engine],
          alternativeSeconds: times.memory,
        })),
      ),
    ];
  } finally {
    await Promise.all(Object.values(handles).map((db) => db.close()));
  }
}
