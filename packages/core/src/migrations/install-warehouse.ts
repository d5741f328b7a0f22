import type { SqlDatabase, SqlQueries } from '../database/database.js';
import { installedVersions } from '../database/installed-versions.js';
import { createAsOwner } from '../postgres/create-as-owner.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { remedy } from '../remedies/remedy.js';
import { sql } from '../sql/fragment.js';
import { requireAutomaticChanges } from './automatic-changes.js';
import { coreFormat } from './core-format.js';
import { createPrivateSchema, foreignSchema } from './ensure-layer.js';
import { installedVersion, migrate, readVersions } from './migrate.js';

/** Creates `adm` and its list of migrations if they are missing. Safe when many processes start at once. */
export async function installWarehouse(db: SqlDatabase, create: boolean | 'on apply'): Promise<void> {
  if (!(await isInstalled(db, db))) {
    if (create === 'on apply') return;
    if (!create) {
      throw new RedError(
        'WAREHOUSE_NOT_FOUND',
        advise`The database has no RED warehouse: there is no schema "${db.schema('adm')}". Nothing was changed. Check its name and ${remedy.option('prefix')}.`,
      );
    }
    requireAutomaticChanges(db, 'The warehouse is not installed');
    await db.transaction(async (tx) => {
      await tx.lock('migrations', { waitOnly: true });
      if (await isInstalled(db, tx)) return;
      await createPrivateSchema(tx, db.schema('adm'));
      const create = sql`
        create table ${db.name('adm', 'red_migration')} (
          component text not null,
          version integer not null,
          applied_at timestamptz not null default now(),
          primary key (component, version)
        )`;
      await createAsOwner(tx, 'tables', () => tx.script(create));
    });
  }
  const versions = installedVersions(db);
  await readVersions(db, db, versions);
  // An older version is upgraded with the first format that is used, so that opening a warehouse never changes it.
  if (installedVersion(versions, coreFormat) === 0) await migrate(db, coreFormat);
}

async function isInstalled(db: SqlDatabase, queries: SqlQueries): Promise<boolean> {
  const [state] = await queries.query(sql`
    select current_setting('server_version_num') as version,
           current_setting('server_encoding') as encoding,
           (select exists (select from pg_class where relnamespace = n.oid and relname = 'red_migration')
            from pg_namespace n where nspname = ${db.schema('adm')}) as ours,
           (select has_schema_privilege(oid, 'usage') from pg_namespace where nspname = ${db.schema('adm')}) as admitted`);
  if (Number(state?.version) < 150_000 || state?.encoding !== 'UTF8') {
    throw new RedError(
      'UNSUPPORTED_SERVER',
      'RED needs Postgres 15 or later and a database in UTF8. Nothing was changed.',
      { details: { version: state?.version, encoding: state?.encoding } },
    );
  }
  if (state.ours === 'f') throw foreignSchema(db.schema('adm'));
  if (state.admitted === 'f') {
    throw new RedError(
      'PERMISSION_DENIED',
      `This role lacks the privilege USAGE on the schema "${db.schema('adm')}". Nothing was changed. Connect as the warehouse's owner, or ` +
        `one of its applications or loaders. A reader queries the views in "${db.schema('psv')}" with a SQL client.`,
      { details: { sqlState: '42501' } },
    );
  }
  return state.ours === 't';
}
