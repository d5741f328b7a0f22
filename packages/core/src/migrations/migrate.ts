import type { Database, SqlDatabase, SqlQueries, SqlTransaction } from '../database/database.js';
import { sqlStateOf } from '../database/database-error.js';
import { checkDatabase } from '../database/transact.js';
import { createAsOwner } from '../postgres/create-as-owner.js';
import { RedError } from '../red-error.js';
import { sql } from '../sql/fragment.js';
import { applyNeeded, makesAutomaticChanges } from './automatic-changes.js';
import { coreFormat } from './core-format.js';
import type { Format } from './format.js';

const readOnlyTransaction = '25006';
const insufficientPrivilege = '42501';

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
 * the first call it sends no query. With `automaticChanges: false`, here or on the handle, it only checks.
 */
export async function migrate(
  db: Database,
  format: Format,
  { automaticChanges = true }: { readonly automaticChanges?: boolean } = {},
): Promise<void> {
  checkDatabase(db);
  if (db.kind === 'memory') return;
  const formats = [...new Set([coreFormat, ...withRequired(format)])];
  await runPending(db, formats, automaticChanges && makesAutomaticChanges(db));
  const used = db.slot('core/formats in use', () => new Set<string>());
  for (const { component, onFirstUse } of formats) {
    if (used.has(component)) continue;
    await onFirstUse?.(db);
    used.add(component);
  }
}

/** Lists the format after those that it requires. The list can have repeats. */
function withRequired(format: Format): Format[] {
  return [...(format.requires ?? []).flatMap(withRequired), format];
}

async function runPending(db: SqlDatabase, formats: readonly Format[], allowed: boolean): Promise<void> {
  const outdated = (): Format[] =>
    formats.filter((format) => installedVersion(db, format) < format.migrations.length);
  if (outdated().length === 0) return;
  await readVersions(db, db);
  const [first] = outdated();
  if (!first) return;
  const isUpgrade = installedVersion(db, first) > 0;
  const problem = isUpgrade
    ? `The warehouse has an older version of the ${first.component} format`
    : `The warehouse lacks RED's own tables for ${first.component}`;
  if (!allowed) throw applyNeeded(problem);

  const migrated = db.transaction(
    async (tx) => {
      await tx.lock('migrations');
      await readVersions(db, tx);
      // A format is listed twice if two copies of its package are loaded.
      const upgraded = [...new Map(outdated().map((each) => [each.component, each])).values()];
      await createAsOwner(tx, 'all', async () => {
        for (const format of upgraded) await runMigrations(tx, format, installedVersion(db, format));
      });
      for (const rebuild of new Set(upgraded.map((format) => format.rebuild))) await rebuild?.(tx);
    },
    { restartable: true },
  );
  await migrated.catch((error: unknown) => {
    throw isUpgrade ? upgradeError(error, problem) : error;
  });
  for (const { component, migrations } of formats) installedVersions(db).set(component, migrations.length);
}

/** Explains that a replica, or a role that is not the owner, has to wait until the owner has upgraded. */
function upgradeError(error: unknown, problem: string): unknown {
  const sqlState = sqlStateOf(error);
  if (sqlState !== readOnlyTransaction && sqlState !== insufficientPrivilege) return error;
  return new RedError(
    'APPLY_NEEDED',
    `${problem}, and this connection may not upgrade it. Nothing was changed. Use this release once as the ` +
      "warehouse's owner on the primary server, for example with red apply, then try again.",
    { details: { sqlState }, cause: error },
  );
}

async function runMigrations(tx: SqlTransaction, format: Format, installed: number): Promise<void> {
  for (const [index, step] of format.migrations.slice(installed).entries()) {
    await step(tx);
    tx.query(sql`
      insert into ${tx.db.name('adm', 'red_migration')} (component, version)
      values (${format.component}, ${installed + index + 1})`);
  }
}
