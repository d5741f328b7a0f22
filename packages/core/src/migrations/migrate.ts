import { checkDatabase } from '../database/check-database.js';
import type { Database, SqlDatabase, SqlQueries, SqlTransaction } from '../database/database.js';
import { RedError } from '../red-error.js';
import { createAsOwner } from '../sql/create-as-owner.js';
import { sql } from '../sql/fragment.js';
import { requireAutomaticChanges } from './automatic-changes.js';
import { coreFormat } from './core-format.js';
import type { Format } from './format.js';

/** For each component, the version that this handle knows to be installed. */
function installedVersions(db: SqlDatabase): Map<string, number> {
  return db.slot('core/formats', () => new Map<string, number>());
}

export async function readVersions(db: SqlDatabase, queries: SqlQueries): Promise<void> {
  const rows = await queries.query<{ component: string; version: string }>(sql`
    select component, max(version) as version from ${db.name('adm', 'red_migration')} group by component`);
  for (const { component, version } of rows) installedVersions(db).set(component, Number(version));
}

/** The version that was last read, or 0 if the format is not installed. Refuses one that this release does not know. */
export function installedVersion(db: SqlDatabase, { component, migrations }: Format): number {
  const installed = installedVersions(db).get(component) ?? 0;
  if (installed <= migrations.length) return installed;
  throw new RedError(
    'FORMAT_TOO_NEW',
    `This warehouse has version ${installed} of the ${component} format, and this release of RED knows ` +
      `${migrations.length}. Nothing was changed. Upgrade the @red packages.`,
    { details: { component, installed } },
  );
}

/**
 * Brings a format and all that it requires up to date, in one transaction. Call it before your own transaction; after
 * the first call it sends no query.
 */
export async function migrate(db: Database, format: Format): Promise<void> {
  checkDatabase(db);
  if (db.kind === 'memory') return;
  const formats = [...new Set([coreFormat, ...withRequired(format)])];
  await runPending(db, formats);
  const used = db.slot('core/formats in use', () => new Set<string>());
  for (const { component, onFirstUse } of formats) {
    if (used.has(component)) continue;
    await onFirstUse?.(db);
    used.add(component);
  }
}

/** Each format comes after those that it requires. */
function withRequired(format: Format): Format[] {
  return [...(format.requires ?? []).flatMap(withRequired), format];
}

async function runPending(db: SqlDatabase, formats: readonly Format[]): Promise<void> {
  const outdated = (): Format[] =>
    formats.filter((format) => installedVersion(db, format) < format.migrations.length);
  if (outdated().length === 0) return;
  await readVersions(db, db);
  const [first] = outdated();
  if (!first) return;
  requireAutomaticChanges(
    db,
    installedVersion(db, first) === 0
      ? `The warehouse lacks RED's own tables for ${first.component}`
      : `The warehouse has an older version of the ${first.component} format`,
  );

  await db.transaction(
    async (tx) => {
      await tx.lock('migrations');
      await readVersions(db, tx);
      // One format can come twice, from two copies of its package.
      const upgraded = [...new Map(outdated().map((each) => [each.component, each])).values()];
      for (const format of upgraded) await runMigrations(tx, format, installedVersion(db, format));
      for (const rebuild of new Set(upgraded.map((format) => format.rebuild))) await rebuild?.(tx);
    },
    { restartable: true },
  );
  for (const { component, migrations } of formats) installedVersions(db).set(component, migrations.length);
}

async function runMigrations(tx: SqlTransaction, format: Format, installed: number): Promise<void> {
  for (const [index, step] of format.migrations.slice(installed).entries()) {
    await createAsOwner(tx, 'all', () => step(tx));
    await tx.query(sql`
      insert into ${tx.db.name('adm', 'red_migration')} (component, version)
      values (${format.component}, ${installed + index + 1})`);
  }
}
