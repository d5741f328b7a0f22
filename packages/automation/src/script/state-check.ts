import { type Fragment, type SqlQueries, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';

/** A statement that fails unless a query gives the rows that it gives now. It holds only their digest. */
export async function stateCheck(queries: SqlQueries, what: string, query: Fragment): Promise<string> {
  const digest = sql`
    select encode(sha256(convert_to(coalesce(string_agg(line, chr(10) order by line collate "C"), ''), 'UTF8')), 'hex') as digest
    from (select state::text as line from (${query}) as state) as lines`;
  const [planned] = await queries.query<{ digest: string }>(digest);
  const message = `The warehouse has changed since this script was planned: ${what}. Nothing was changed.`;
  return inBlock(sql`
    declare answer text;
    begin
      execute ${dollarQuoted(withLiterals(digest))} into answer;
      if answer <> ${planned?.digest as string} then
        raise exception using errcode = 'RA005', message = ${message},
          hint = 'The script may have run already. Plan again, and run the new script.';
      end if;
    end`);
}

/** Runs a query without giving its rows. */
export function silently(query: Fragment): string {
  return inBlock(sql`begin execute ${dollarQuoted(withLiterals(query))}; end`);
}

function inBlock(code: Fragment): string {
  return `do ${withLiterals(dollarQuoted(withLiterals(code)))}`;
}

/** More readable than a literal, in which every quote would be doubled. The tag is one that the text lacks. */
function dollarQuoted(text: string): Fragment {
  let number = 0;
  while (text.includes(`$red${number}`)) number++;
  return raw(`$red${number}$ ${text} $red${number}$`);
}
