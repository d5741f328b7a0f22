import { type Fragment, type SqlQueries, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';
import { execute } from './script-text.js';

/** PL/pgSQL that fails unless a query gives the rows that it gives now. It holds only their digest. */
export async function stateCheck(queries: SqlQueries, what: string, query: Fragment): Promise<string> {
  const digest = sql`
    select encode(sha256(convert_to(coalesce(string_agg(line, chr(10) order by line collate "C"), ''), 'UTF8')), 'hex') as digest
    from (select state::text as line from (${query}) as state) as lines`;
  const [planned] = await queries.query<{ digest: string }>(digest);
  const message = `The warehouse has changed since this script was planned: ${what}. Nothing was changed.`;
  const test = sql`
if answer <> ${planned?.digest as string} then
  raise exception using errcode = 'RA005', message = ${message},
    hint = 'The script may have run already. Plan again, and run the new script.';
end if`;
  return `${execute(digest)} into answer;${withLiterals(test)}`;
}
