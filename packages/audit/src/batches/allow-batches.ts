import { type Database, identifier, RedError, sql } from '@red/core';
import { checkInput, join } from '@red/core/internal';
import { z } from 'zod';
import { clientFunctions } from '../format/batch-functions.js';
import { openAudit } from '../open-audit.js';
import { adm } from '../storage/names.js';

/** Lets a database role call the SQL functions for batches, and nothing else in `adm`. */
export async function allowBatches(db: Database, role: string): Promise<void> {
  const grantee = identifier(checkInput(z.string(), role, 'The role'));
  const database = await openAudit(db);
  const schema = database.schema('adm');
  await database.transaction(async (tx) => {
    await tx.lock('migrations', { waitOnly: true });
    // Default privileges may have given the role rights in `adm`, which only the missing USAGE holds back.
    const [exposed] = await tx.query(sql`
      select relname
      from pg_class
      where relnamespace = ${schema}::regnamespace and relkind in ('r', 'p', 'v')
        and has_table_privilege(${role}, oid, 'select, insert, update, delete, truncate, trigger')
        and not has_schema_privilege(${role}, relnamespace, 'usage')
      limit 1`);
    if (exposed) {
      throw new RedError(
        'ROLE_TOO_WIDE',
        `Letting ${JSON.stringify(role)} into ${schema} would open ${exposed.relname} to it, on which it has rights. ` +
          'Nothing was changed. Revoke those and the default privileges behind them, or use another role.',
        { details: { role } },
      );
    }
    await tx.script(sql`
      grant usage on schema ${identifier(schema)} to ${grantee};
      grant execute on function ${join(clientFunctions.map((name) => adm(database, name)))} to ${grantee}`);
  });
}
