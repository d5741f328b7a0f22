import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { csv } from '@red/connectors';
import { raw } from '@red/core/internal';
import { openEmbedded } from '@red/embedded';
import { historise } from '@red/historisation';
import { baselinesOf, declarationsOf } from '../load/baselines.js';
import { Extracts } from '../load/extracts.js';
import { checksumQuery, currentInRed, dateOf } from '../load/race.js';
import { redTable } from '../load/red-table.js';
import { shapes } from '../load/shapes.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

/** The daily load in a folder, beside the snapshot on the same engine. Both engines are open already. */
export default async function embedded({ folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const shape = shapes.customer;
  const [table, snapshot] = [redTable(shape), baselinesOf['dbt-style'](shape)];
  const file = join(folder, 'extract.csv');
  const db = await openEmbedded(join(folder, 'red'));
  const engine = await PGlite.create(join(folder, 'snapshot'));

  async function takeSnapshot(statements: string): Promise<void> {
    await engine.exec(
      `set local work_mem = '256MB'; create unlogged table staging (${declarationsOf(shape)});
       copy staging from '/dev/blob' (format csv, header); analyze staging; ${statements}; drop table staging`,
      { blob: new Blob([await readFile(file)]) },
    );
  }

  const extracts = new Extracts(rows);
  const [ours, theirs]: [number[], number[]] = [[], []];
  try {
    for (let day = 1; day <= rounds + 1; day++, extracts.nextDay()) {
      const date = dateOf(day);
      extracts.write(file);
      ours.push(await seconds(() => historise(db, table, csv(file), { businessDate: date })));
      theirs.push(await seconds(() => takeSnapshot(snapshot[day === 1 ? 'first' : 'daily'](date))));
      await engine.exec(`analyze snapshot; set timezone = 'UTC'`);
    }
    const [stored] = await db.transaction((tx) => tx.query(raw(checksumQuery(shape, currentInRed))));
    const expected = await engine.query<{ sum: string }>(checksumQuery(shape, snapshot.current));
    if (stored?.sum !== expected.rows[0]?.sum) throw new Error('RED and the snapshot disagree.');
  } finally {
    await Promise.all([db.close(), engine.close()]);
  }

  const compare = (work: string, from: number, to: number, target?: number): Comparison => ({
    work,
    alternative: 'dbt-style',
    redSeconds: median(ours.slice(from, to)),
    alternativeSeconds: median(theirs.slice(from, to)),
    target,
  });
  return [compare('Embedded daily load', 1, rounds + 1, 3), compare('Embedded first load', 0, 1, 0.8)];
}
