import { checkDatabase } from '../database/check-database.js';
import type { Database, SqlDatabase, SqlQueries, SqlTransaction } from '../database/database.js';
import { RedError } from '../red-error.js';
import { createAsOwner } from '../sql/create-as-owner.js';
import { sql } from '../sql/fragment.js';
import { requireAutomaticChanges } from './automatic-changes.js';

/** The stored format of one package. Migrations only go forward; the format's version is their number. */
export interface Format {
  readonly component: string;
  /** Formats whose objects these migrations use. */
  readonly requires?: readonly Format[];
  readonly migrations: readonly ((tx: SqlTransaction) => Promise<void>)[];
  /** Runs once for each handle, for what a restored dump may have put out of place. */
  readonly onFirstUse?: (db: SqlDatabase) => Promise<void>;
}

/** For each component, the version that this handle knows to be installed. */
function installedVersions(db: SqlDatabase): Map<string, number> {
  return db.slot('core/formats', () => new Map<string, number>());
}

export async function readVersions(db: SqlDatabase, queries: SqlQueries): Promise<void> {
  const rows = await queries.query<{ component: string; version: string }>(sql`
    select component, max(version) as version from ${db.name('adm', 'red_migration')} group by component`);
  for (const { component, version } of rows) installedVersions(db).set(component, Number(version));
}

/** Brings a package's objects up to date. Call it before a transaction; after the first call it costs nothing. */
export async function migrate(db: Database, format: Format): Promise<void> {
  checkDatabase(db);
  if (db.kind === 'memory') return;
  for (const required of format.requires ?? []) await migrate(db, required);
  await runPending(db, format);
  const used = db.slot('core/formats in use', () => new Set<string>());
  if (used.has(format.component)) return;
  await format.onFirstUse?.(db);
  used.add(format.component);
}

async function runPending(db: SqlDatabase, format: Format): Promise<void> {
  if (pending(db, format).length === 0) return;
  await readVersions(db, db);
  if (pending(db, format).length === 0) return;
  requireAutomaticChanges(db, `The warehouse lacks RED's own tables for ${format.component}`);

  await db.transaction(async (tx) => {
    await tx.lock('migrations');
    await readVersions(db, tx);
    const steps = pending(db, format);
    for (const [index, step] of steps.entries()) {
      await createAsOwner(tx, 'all', () => step(tx));
      await tx.query(sql`
        insert into ${db.name('adm', 'red_migration')} (component, version)
        values (${format.component}, ${format.migrations.length - steps.length + index + 1})`);
    }
  });
  installedVersions(db).set(format.component, format.migrations.length);
}

function pending(db: SqlDatabase, { component, migrations }: Format): Format['migrations'] {
  const installed = installedVersions(db).get(component) ?? 0;
  if (installed <= migrations.length) return migrations.slice(installed);
  throw new RedError(
    'FORMAT_TOO_NEW',
    `This warehouse has version ${installed} of the ${component} format, and this release of RED knows ` +
      `${migrations.length}. Nothing was changed. Upgrade the @red packages.`,
    { details: { component, installed } },
  );
}
