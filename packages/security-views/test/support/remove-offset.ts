import { sql } from '@red/core';
import { raw } from '@red/core/internal';

/** Takes the OFFSET 0 over the rows out of a PSV view, to show that a test's query then gets through. */
export async function removeOffset(db, name, options = '') {
  const view = `${db.schema('psv')}.${name}`;
  const [{ definition }] = await db.query(sql`select pg_get_viewdef(${view}::regclass) as definition`);
  const open = definition.replace(/OFFSET 0\) seen\s+OFFSET 0/, ') seen');
  await db.transaction((tx) => tx.script(raw(`create or replace view ${view} ${options} as ${open}`)));
}
