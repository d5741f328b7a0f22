import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { freeName } from '../model/free-name.js';
import {
  type ColumnIdentity,
  type ColumnMatch,
  type HistoryColumn,
  matchColumns,
} from '../model/match-columns.js';
import { entryColumns } from '../storage/history-table.js';
import { adm, stepSequence } from '../storage/names.js';
import type { Relation } from '../storage/relation.js';

/** Gives the history table the columns that its table has now, and moves pending values into them. */
export async function alignHistory(
  tx: SqlTransaction,
  history: Fragment,
  stored: readonly HistoryColumn[],
  { columns: live, key }: Relation,
): Promise<{ columns: HistoryColumn[]; hasNewKey: boolean }> {
  const pending = await tx.query<ColumnIdentity>(sql`
    select place, seen->>'name' as name
    from ${history}, jsonb_each(history_pending) as pending (place, seen)
    group by 1, 2
    order by min(history_step)`);
  const matches = matchColumns(stored, pending, live);
  const taken = new Set([...Object.keys(entryColumns), ...matches.flatMap(unchangedName)]);

  const rename = (from: string, to: string): Promise<void> =>
    tx.script(sql`alter table ${history} rename ${identifier(from)} to ${identifier(to)}`);

  // Columns may have swapped names, so each one that is renamed gets a temporary name first.
  const storedNames = stored.map(({ historyName }) => historyName);
  const used = new Set([...taken, ...storedNames, ...live.map(({ name }) => name)]);
  const temporaryNames = matches.map((match) => {
    if (!match.stored || unchangedName(match).length > 0) return undefined;
    const name = freeName('history_moving', used);
    used.add(name);
    rename(match.stored.historyName, name);
    return name;
  });

  const columns: HistoryColumn[] = [];
  const filled: Fragment[] = [];
  let hasNewKey = false;
  for (const [index, match] of matches.entries()) {
    const { name } = match.latest;
    const historyName = unchangedName(match)[0] ?? freeName(match.live ? name : `${name}_dropped`, taken);
    taken.add(historyName);
    const from = temporaryNames[index];
    if (from) rename(from, historyName);
    const keyPosition = match.live && key.includes(name) ? key.indexOf(name) : null;
    hasNewKey ||= keyPosition !== (match.stored?.keyPosition ?? null);
    const aligned = await alignColumn(tx, history, historyName, match);
    columns.push({ ...aligned, historyName, keyPosition });
    if (match.pendingPlaces.length === 0) continue;
    const column = identifier(historyName);
    filled.push(sql`${column} = coalesce(${pendingValue(match)}::${raw(aligned.historyType)}, ${column})`);
  }

  if (filled.length > 0) {
    await tx.script(
      sql`update ${history} set ${join(filled)}, history_pending = null where history_pending is not null`,
    );
  }
  return { columns, hasNewKey };
}

/** The history column's name, unless the column is new, renamed or dropped. */
function unchangedName({ stored, live }: ColumnMatch): string[] {
  return stored && live?.name === stored.name ? [stored.historyName] : [];
}

function pendingValue({ pendingPlaces }: ColumnMatch): Fragment {
  const values = pendingPlaces.map((place) => sql`history_pending->${place}->>'value'`);
  return sql`coalesce(${join([...values, sql`null::text`])})`;
}

async function alignColumn(
  tx: SqlTransaction,
  history: Fragment,
  historyName: string,
  match: ColumnMatch,
): Promise<Omit<HistoryColumn, 'historyName' | 'keyPosition'>> {
  const { latest, stored, live, pendingPlaces } = match;
  if (stored && pendingPlaces.length === 0 && (!live || live.type === stored.type)) {
    return { ...stored, name: latest.name, place: live?.place ?? stored.place, dropped: !live };
  }

  const column = identifier(historyName);
  const { place = '', type = 'text', historyType: wanted = 'text' } = live ?? stored ?? {};
  const oldValue = stored ? sql`${column}::text` : sql`null`;
  const texts = withLiterals(sql`select coalesce(${pendingValue(match)}, ${oldValue}) from ${history}`);
  const [found] = await tx.query<{ exact: string; step: string }>(sql`
    select ${adm(tx.db, 'converts_exactly')}(${texts}, ${wanted}) as exact,
           coalesce((select min(history_step) from ${history} where history_pending ?| ${pendingPlaces}::text[]),
                    nextval(${stepSequence(tx.db)}) - 1) as step`);
  const { exact, step } = found as NonNullable<typeof found>;

  // If a value does not convert exactly, the column becomes text, which can hold the values of all its types.
  const historyType = exact === 't' ? wanted : 'text';
  const newType = raw(historyType);
  const aligned = { name: latest.name, place, type, historyType, dropped: !live };
  if (!stored) {
    await tx.script(sql`alter table ${history} add ${column} ${newType}`);
    return { ...aligned, addedStep: step, retypedStep: '0', rewrittenSteps: [], alteredBefore: {} };
  }
  if (historyType !== stored.historyType)
    await tx.script(
      sql`alter table ${history} alter ${column} type ${newType} using ${oldValue}::${newType}`,
    );
  return { ...stored, ...aligned, retypedStep: step };
}
