import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, ensureLayer, findPostgis, join, raw, sqlStateOf } from '@red/core/internal';
import { copyBlocked } from './copy-checks.js';
import type { SourceInfo } from './inspect-source.js';
import { withOwnObjects } from './own-objects.js';
import { readRows } from './read-rows.js';
import type { DdlStatement } from './read-structure.js';

/** How far `copyWarehouse` has come. */
export interface CopyProgress {
  /** Rows are copied first; then indexes and views are built. */
  readonly phase: 'rows' | 'build';
  /** The table, index or view that is being copied, by its name in the source. */
  readonly object: string;
  /** Copied so far, in all tables. */
  readonly rows: number;
  /** How much of this phase is done, from 0 to 1. */
  readonly fraction: number;
}

type Report = (progress: CopyProgress) => void;

/** Creates the source's tables in the target and copies their rows. Returns the number of rows. */
export async function fillTables(
  source: SqlTransaction,
  target: SqlTransaction,
  { layers, geometries, structure, tables, rename }: SourceInfo,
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
  // Opening the target created these objects. They are replaced by the source's, which have other rows.
  const inAdm = (name: string): Fragment => target.db.name('adm', name);
  const installedOnOpen = ['red_migration', 'layer', 'clock', 'lock_mark'].map(inAdm);
  await target.script(sql`
    drop table if exists ${join(installedOnOpen)};
    drop function if exists ${join(['mark_lock', 'run_batch'].map(inAdm))}`);
  await runSteps(target, structure.beforeRows, rename, () => {});

  const allPages = tables.reduce((sum, { pages }) => sum + pages, 0);
  let [rows, pagesDone] = [0, 0];
  // Each batch reads a range of pages. Without this, a wrong estimate could make each one scan the whole table.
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

/** Builds indexes, views and everything else that comes after the rows. The source is no longer needed. */
export async function buildObjects(
  target: SqlTransaction,
  { layers, structure, rename }: SourceInfo,
  rows: number,
  report: Report,
): Promise<void> {
  const steps = structure.afterRows;
  await runSteps(target, steps, rename, (object, done) =>
    report({ phase: 'build', object, rows, fraction: done / steps.length }),
  );
  // The embedded engine has no autovacuum, and on a server the first queries would run before autovacuum does.
  const filled = await target.query<{ label: string }>(sql`
    ${withOwnObjects(layers.map(target.db.schema))}
    select label from relation where relkind = 'r' and pg_relation_size(oid) > 0`);
  await target.script(sql`analyze ${join(filled.map(({ label }) => raw(label)))}`);
}

function runSteps(
  tx: SqlTransaction,
  steps: readonly DdlStatement[],
  rename: SourceInfo['rename'],
  onDone: (object: string, done: number) => void,
): Promise<void> {
  // Postgres does not record what the text of a function reads, so a function may come before its views.
  tx.query(sql`select set_config('check_function_bodies', 'off', true)`);
  return createAsOwner(tx, 'all', async () => {
    for (const [index, { object, statement }] of steps.entries()) {
      await tx.script(raw(rename(statement))).catch((error: unknown) => {
        throw withAdvice(error, object);
      });
      onDone(object, index + 1);
    }
  });
}

function withAdvice(error: unknown, object: string): unknown {
  const state = sqlStateOf(error) ?? '';
  const advice = /^(?:42|3F|0A)/.test(state)
    ? 'First give the target the tables, functions or extensions that it uses, or change or drop it in the source'
    : state === '53200' && 'Have max_locks_per_transaction raised there';
  if (!advice) return error;
  const reason = (error as RedError).message.replace(/\. The transaction is undone\.$/, '');
  return copyBlocked(`The target cannot create ${object}. ${reason}`, advice, [object]);
}
