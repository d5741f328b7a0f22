import { identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, ensureLayer, findPostgis, join, raw, sqlStateOf } from '@red/core/internal';
import { copyBlocked } from './copy-checks.js';
import type { Survey } from './inspect-source.js';
import { withOwnObjects } from './own-objects.js';
import { readRows } from './read-rows.js';
import type { Step } from './read-structure.js';

export interface CopyProgress {
  /** Rows are copied first; then indexes and views are built. */
  readonly phase: 'rows' | 'build';
  /** Its name in the source. */
  readonly object: string;
  /** Copied so far, in all tables. */
  readonly rows: number;
  /** How much of this phase is done, from 0 to 1. */
  readonly fraction: number;
}

type Report = (progress: CopyProgress) => void;

/** Creates the source's tables in the target and copies their rows. It returns how many. */
export async function fillTables(
  source: SqlTransaction,
  target: SqlTransaction,
  { layers, geometries, structure, tables, rename }: Survey,
  report: Report,
): Promise<number> {
  if (!(await findPostgis(target)) && geometries.length > 0) {
    throw new RedError(
      'EXTENSION_MISSING',
      `${geometries.join(', ')} need PostGIS, which the target lacks. Nothing was changed. ` +
        'Copy to a server, and have "create extension postgis" run there first.',
      { details: { objects: geometries } },
    );
  }
  for (const layer of layers) if (layer !== 'adm') await ensureLayer(target, layer);
  // The source has these too, with its own rows.
  const opened = ['red_migration', 'layer', 'clock'].map((name) => target.db.name('adm', name));
  await target.script(sql`drop table ${join(opened)}`);
  await runSteps(target, structure.beforeRows, rename, () => {});

  const allPages = tables.reduce((sum, { pages }) => sum + pages, 0);
  let [rows, pagesDone] = [0, 0];
  // Estimates must not make every batch scan the whole table.
  await source.script(sql`set local enable_seqscan = off`);
  for (const table of tables) {
    const into = sql`${raw(rename(table.label))} (${join(table.columns.map(({ name }) => identifier(name)))})`;
    for await (const batch of readRows(source, table)) {
      target.copyIn(into, batch.lines);
      await target.keepUp();
      rows += batch.rows;
      report({ phase: 'rows', object: table.label, rows, fraction: (pagesDone + batch.pages) / allPages });
    }
    pagesDone += table.pages;
    await target.settle();
  }
  return rows;
}

/** Builds all that comes after the rows. It needs the source no longer. */
export async function buildObjects(
  target: SqlTransaction,
  { layers, structure, rename }: Survey,
  rows: number,
  report: Report,
): Promise<void> {
  const steps = structure.afterRows;
  await runSteps(target, steps, rename, (object, done) =>
    report({ phase: 'build', object, rows, fraction: done / steps.length }),
  );
  // A folder has no autovacuum, and on a server the first queries would come before it.
  const filled = await target.query<{ label: string }>(sql`
    ${withOwnObjects(layers.map(target.db.schema))}
    select label from relation where relkind = 'r' and pg_relation_size(oid) > 0`);
  await target.script(sql`analyze ${join(filled.map(({ label }) => raw(label)))}`);
}

function runSteps(
  tx: SqlTransaction,
  steps: readonly Step[],
  rename: Survey['rename'],
  onDone: (object: string, done: number) => void,
): Promise<void> {
  return createAsOwner(tx, 'all', async () => {
    for (const [index, { object, statement }] of steps.entries()) {
      await tx.script(raw(rename(statement))).catch((error: unknown) => {
        throw explained(error, object);
      });
      onDone(object, index + 1);
    }
  });
}

function explained(error: unknown, object: string): unknown {
  const state = sqlStateOf(error) ?? '';
  const advice = /^(?:42|3F|0A)/.test(state)
    ? 'First give the target the tables, functions or extensions that it uses, or change or drop it in the source'
    : state === '53200' && 'Have max_locks_per_transaction raised there';
  if (!advice) return error;
  const reason = (error as RedError).message.replace(/\. The transaction is undone\.$/, '');
  return copyBlocked(`The target cannot create ${object}. ${reason}`, advice, [object]);
}
