import { type Database, type Format, migrate, sql } from '@red/core';
import { checkDatabase } from '@red/core/internal';

export const mirrorFormat: Format = {
  component: 'mirror',
  migrations: [
    (tx) =>
      tx.script(sql`
        create table ${tx.db.name('adm', 'mirror')} (
          name text primary key,
          turn integer not null,
          position pg_lsn,
          last_commit text,
          time bigint,
          setup jsonb not null,
          health jsonb
        )`),
  ],
};

/** Returns whether the warehouse has the table of mirrors. It never installs that. */
export async function hasMirrors(db: Database): Promise<boolean> {
  checkDatabase(db);
  if (db.kind === 'memory') return true;
  const found = await db.query(sql`
    select 1 from ${db.name('adm', 'red_migration')} where component = ${mirrorFormat.component}`);
  if (found.length > 0) await migrate(db, mirrorFormat);
  return found.length > 0;
}
