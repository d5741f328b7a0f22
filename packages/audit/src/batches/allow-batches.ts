import { type Database, identifier, sql } from '@red/core';
import { checkInput, join } from '@red/core/internal';
import { z } from 'zod';
import { refuseWideRole } from '../access/refuse-wide-role.js';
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
    await refuseWideRole(tx, role);
    await tx.script(sql`
      grant usage on schema ${identifier(schema)} to ${grantee};
      grant execute on function ${join(clientFunctions.map((name) => adm(database, name)))} to ${grantee}`);
  });
}
