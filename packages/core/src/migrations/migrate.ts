import type { Database, SqlDatabase, SqlQueries, SqlTransaction } from '../database/database.js';
import { sqlStateOf } from '../database/database-error.js';
import { installedVersions } from '../database/installed-versions.js';
import { isHosted, outerHandle } from '../database/join-transaction.js';
import { insufficientPrivilege } from '../database/permission-denied.js';
import { checkDatabase } from '../database/transact.js';
import { createAsOwner } from '../postgres/create-as-owner.js';
import { RedError } from '../red-error.js';
import { isCommittedRow } from '../sql/committed-row.js';
import { sql } from '../sql/fragment.js';
import { applyNeeded, makesAutomaticChanges } from './automatic-changes.js';
import { coreFormat } from './core-format.js';
import type { Format } from './format.js';

const readOnlyTransaction = '25006';

type Versions = Map<string, number>;

/** Updates `versions`. What a handle from `within` finds committed is also noted for its database. */
export async function readVersions(db: SqlDatabase, queries: SqlQueries, versions: Versions): Promise<void> {
  const rows = await queries.query<{ component: string; version: string; committed: string }>(sql`
    select component, max(version) as version, bool_and(${isCommittedRow}) as committed
    from ${db.name('adm', 'red_migration')} group by component`);
  const known = installedVersions(outerHandle(db));
  for (const { component, version, committed } of rows) {
    versions.set(component, Number(version));
    if (isHosted(db) && committed === 't')
      known.set(component, Math.max(Number(version), known.get(component) ?? 0));
  }
}

/** The version that was last read, or 0 if the format is not installed. Refuses one that this release does not know. */
export function installedVersion(versions: Versions, { component, migrations }: Format): number {
  const installed = versions.get(component) ?? 0;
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
  const migrated = (isHosted(db) ? outerHandle(db) : db).slot('core/migrated', () => new WeakSet<Format>());
  if (migrated.has(format)) return;
  const formats = [...new Set([coreFormat, ...withRequired(format)])];
  await runPending(db, formats, automaticChanges && makesAutomaticChanges(db));
  for (const each of formats) {
    if (isInUse(db, each)) continue;
    const hasRepaired = (await each.onFirstUse?.(db)) === true;
    if (!isHosted(db) || (await outlastsHost(db, each, hasRepaired))) formatsInUse(db).add(each.component);
  }
  const known = installedVersions(isHosted(db) ? outerHandle(db) : db);
  if (formats.every((each) => isInUse(db, each) && known.get(each.component) === each.migrations.length))
    migrated.add(format);
}

function formatsInUse(db: SqlDatabase): Set<string> {
  return (isHosted(db) ? outerHandle(db) : db).slot('core/formats in use', () => new Set<string>());
}

/** True once the handle has migrated the format, and so knows that its objects exist. */
export function isInUse(db: SqlDatabase, { component }: Format): boolean {
  return formatsInUse(db).has(component);
}

/** Whether a first use inside an application's transaction still counts if that transaction is rolled back. */
async function outlastsHost(db: SqlDatabase, format: Format, hasRepaired: boolean): Promise<boolean> {
  const outer = outerHandle(db);
  if (installedVersion(installedVersions(outer), format) < format.migrations.length) return false;
  if (!format.onFirstUse) return true;
  const [host] = await db.query<{ id: string | null; blind: string }>(sql`
    select pg_catalog.pg_current_xact_id_if_assigned() as id,
           pg_catalog.current_setting('transaction_read_only')::boolean and not pg_catalog.pg_is_in_recovery() as blind`);
  // A transaction that has made the repair finds nothing to repair later. Nor does one that may not write.
  const repairers = outer.slot('core/repairing transactions', () => new Set<unknown>());
  if (hasRepaired) repairers.add(host?.id);
  return !repairers.has(host?.id) && host?.blind === 'f';
}

/** Lists the format after those that it requires. The list can have repeats. */
function withRequired(format: Format): Format[] {
  return [...(format.requires ?? []).flatMap(withRequired), format];
}

async function runPending(db: SqlDatabase, formats: readonly Format[], allowed: boolean): Promise<void> {
  const versions = installedVersions(db);
  const outdated = (): Format[] =>
    formats.filter((format) => installedVersion(versions, format) < format.migrations.length);
  if (outdated().length === 0) return;
  await readVersions(db, db, versions);
  const [first] = outdated();
  if (!first) return;
  const isUpgrade = installedVersion(versions, first) > 0;
  const problem = isUpgrade
    ? `The warehouse has an older version of the ${first.component} format`
    : `The warehouse lacks RED's own tables for ${first.component}`;
  if (!allowed) throw applyNeeded(problem);

  const migrated = db.transaction(
    async (tx) => {
      await tx.lock('migrations', { waitOnly: true });
      await readVersions(db, tx, versions);
      // A format is listed twice if two copies of its package are loaded.
      const upgraded = [...new Map(outdated().map((each) => [each.component, each])).values()];
      await createAsOwner(tx, 'all', async () => {
        for (const format of upgraded) await runMigrations(tx, format, installedVersion(versions, format));
      });
      for (const rebuild of new Set(upgraded.map((format) => format.rebuild))) await rebuild?.(tx);
    },
    { restartable: true },
  );
  await migrated.catch((error: unknown) => {
    throw isUpgrade ? upgradeError(error, problem) : error;
  });
  for (const { component, migrations } of formats) versions.set(component, migrations.length);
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
    // Above read committed, this fails as a conflict if another process has migrated after the snapshot.
    tx.query(sql`
      insert into ${tx.db.name('adm', 'red_migration')} (component, version)
      values (${format.component}, ${installed + index + 1}) on conflict do nothing`);
    await step(tx);
  }
}
