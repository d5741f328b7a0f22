import postgresJs from 'postgres';
import { onTestFinished } from 'vitest';
import { serverUrl, uniquePrefix } from '../../../test/support/adapters.js';

/** A table on the test server. `run` and each `session()` have a connection of their own, and `$t` stands for its name. */
export async function serverTable(columns) {
  const table = `public.${uniquePrefix()}`;
  function session() {
    const pool = postgresJs(serverUrl, { max: 1, onnotice: () => {} });
    onTestFinished(() => pool.end());
    return (text) => pool.unsafe(text.replaceAll('$t', table));
  }
  const run = session();
  await run(`create table $t (${columns})`);
  return { table, run, session };
}
