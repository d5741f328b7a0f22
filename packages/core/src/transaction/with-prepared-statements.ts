import type { Settings, SqlTransaction, Statement, Transaction } from '../database/database.js';
import type { Fragment } from '../sql/fragment.js';
import { join, raw, sql } from '../sql/fragment.js';
import { decodeFields } from '../values/fields.js';
import { insertsOfRows, linesOfRows } from './without-copy.js';

/** Pass these as the `settings` of the transaction. Each statement then has one plan, which goes by index. */
export const preparedSettings: Settings = { enable_seqscan: 'off', plan_cache_mode: 'force_generic_plan' };

/** A statement with more values is rare, and its plan is not worth keeping. */
const maxValues = 2000;

interface PreparedTransaction extends SqlTransaction {
  readonly isPrepared: true;
  /** The writes that `work` queues become one statement, so none of them sees another. It must queue nothing else. */
  together(work: () => void): void;
}

export function isPrepared(tx: Transaction): tx is PreparedTransaction {
  return 'isPrepared' in tx;
}

/**
 * The same transaction, for short work on a few rows that is done over and over. Its queries are prepared, and take
 * the place of COPY, which needs round trips of its own. `edition` must change whenever the types of their columns do.
 */
export function withPreparedStatements(tx: SqlTransaction, edition: string): PreparedTransaction {
  const comment = ` /* ${edition.replace(/[^\w. ]/g, '')} */`;
  let writes: Fragment[] | undefined;

  function query<Row>(statement: Statement): Promise<Row[]> {
    const { texts, values } = statement;
    if (writes?.push(statement)) return Promise.resolve([]);
    if (statement.repeated) return tx.query(statement);
    return tx.query({
      ...statement,
      texts: texts.with(-1, texts.at(-1) + comment),
      repeated: values.length <= maxValues,
    });
  }

  return {
    ...tx,
    isPrepared: true,
    query,
    copyIn(target, rows) {
      if (typeof rows !== 'string') return tx.copyIn(target, rows);
      insertsOfRows(target, rows.split('\n').slice(0, -1).map(decodeFields)).forEach(query);
    },
    async copyOutInParts(select, take) {
      const rows = await query<(string | null)[]>({ ...select, asLists: true });
      if (rows.length > 0) take(linesOfRows(rows));
    },
    together(work) {
      const parts: Fragment[] = [];
      writes = parts;
      work();
      writes = undefined;
      if (parts.reduce((count, { values }) => count + values.length, 0) > maxValues)
        return parts.forEach(query);
      const named = parts.map((part, index) => sql`w${raw(String(index))} as (${part})`);
      query({ ...sql`with ${join(named)} select`, asLists: true, forEffect: true });
    },
  };
}
