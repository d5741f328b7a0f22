import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { entryColumns } from '../storage/history-table.js';
import { adm } from '../storage/names.js';
import { freeName } from './free-name.js';
import {
  type ColumnMatch,
  type KeptColumn,
  type LiveColumn,
  matchColumns,
  type Sighting,
} from './match-columns.js';

interface Alignment {
  readonly history: Fragment;
  readonly kept: readonly KeptColumn[];
  readonly live: readonly LiveColumn[];
  readonly key: readonly string[];
}

/** Gives the history table the columns that its table has now, and moves pending values into them. */
export async function alignHistory(
  tx: SqlTransaction,
  { history, kept, live, key }: Alignment,
): Promise<{ columns: KeptColumn[]; hasNewKey: boolean }> {
  const pending = await tx.query<Sighting>(sql`
    select place, seen->>'name' as name
    from ${history}, jsonb_each(history_pending) as pending (place, seen)
    group by 1, 2
    order by min(history_step)`);
  const matches = matchColumns(kept, pending, live);
  const taken = new Set([...Object.keys(entryColumns), ...matches.flatMap(settledName)]);

  // Columns may have traded names, so all that move step aside first.
  const used = new Set([
    ...taken,
    ...kept.map(({ historyName }) => historyName),
    ...live.map(({ name }) => name),
  ]);
  const aside = matches.map((match) => {
    if (!match.kept || settledName(match).length > 0) return undefined;
    const name = freeName('history_moving', used);
    used.add(name);
    tx.script(
      sql`alter table ${history} rename ${identifier(match.kept.historyName)} to ${identifier(name)}`,
    );
    return name;
  });

  const columns: KeptColumn[] = [];
  for (const [index, match] of matches.entries()) {
    const wanted = match.live ? match.name : `${match.name}_dropped`;
    const historyName = settledName(match)[0] ?? freeName(wanted, taken);
    taken.add(historyName);
    const from = aside[index];
    if (from) tx.script(sql`alter table ${history} rename ${identifier(from)} to ${identifier(historyName)}`);
    const keyPosition = match.live && key.includes(match.name) ? key.indexOf(match.name) : null;
    columns.push({ ...(await alignColumn(tx, history, historyName, match)), historyName, keyPosition });
  }

  const filled = matches.flatMap((match, index) => {
    const { historyName, historyType } = columns[index] as KeptColumn;
    const column = identifier(historyName);
    if (match.pendingPlaces.length === 0) return [];
    return sql`${column} = coalesce(${pendingValue(match)}::${raw(historyType)}, ${column})`;
  });
  if (filled.length > 0) {
    await tx.script(
      sql`update ${history} set ${join(filled)}, history_pending = null where history_pending is not null`,
    );
  }
  const hasNewKey = matches.some(
    (match, index) => (match.kept?.keyPosition ?? null) !== columns[index]?.keyPosition,
  );
  return { columns, hasNewKey };
}

/** The name that a column keeps, if it does. */
function settledName({ kept, live }: ColumnMatch): string[] {
  return kept && live?.name === kept.name ? [kept.historyName] : [];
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
): Promise<Omit<KeptColumn, 'historyName' | 'keyPosition'>> {
  const { name, kept, live, pendingPlaces } = match;
  if (kept && pendingPlaces.length === 0 && (!live || live.type === kept.type)) {
    return { ...kept, name, place: live?.place ?? kept.place, dropped: !live };
  }

  const column = identifier(historyName);
  const wanted = (live ?? kept)?.historyType ?? 'text';
  const stored = kept ? sql`${column}::text` : sql`null`;
  const texts = withLiterals(sql`select coalesce(${pendingValue(match)}, ${stored}) from ${history}`);
  const [found] = await tx.query<{ exact: string; step: string }>(sql`
    select ${adm(tx.db, 'converts_exactly')}(${texts}, ${wanted}) as exact,
           coalesce((select min(history_step) from ${history} where history_pending ?| ${pendingPlaces}::text[]),
                    nextval(${withLiterals(adm(tx.db, 'history_step'))}) - 1) as step`);
  const { exact, step } = found as NonNullable<typeof found>;

  // Text holds the values of every type that the column has had.
  const historyType = exact === 't' ? wanted : 'text';
  const type = raw(historyType);
  if (!kept) await tx.script(sql`alter table ${history} add ${column} ${type}`);
  else if (historyType !== kept.historyType) {
    await tx.script(sql`alter table ${history} alter ${column} type ${type} using ${column}::text::${type}`);
  }
  return {
    name,
    place: (live ?? kept)?.place ?? '',
    type: (live ?? kept)?.type ?? 'text',
    historyType,
    dropped: !live,
    addedStep: kept?.addedStep ?? step,
    retypedStep: kept ? step : '0',
    rewrittenSteps: kept?.rewrittenSteps ?? [],
    alteredBefore: kept?.alteredBefore ?? {},
  };
}
