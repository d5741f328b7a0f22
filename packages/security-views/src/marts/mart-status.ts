import { createHash } from 'node:crypto';
import { type Database, type SqlTransaction, sql } from '@red/core';
import { dayInZone, isoInstant, raw } from '@red/core/internal';
import { type StoredMart, storageOf, storedMarts, zoneOfToday } from '@red/historisation/internal';
import { withUpstream } from './find-marts.js';
import { withSql } from './with-sql.js';

/** The state of all that a mart reads, by names such as `table customer`, `mart totals` and `today in customer`. */
type Basis = Readonly<Record<string, string>>;

export interface MartStatus {
  readonly name: string;
  readonly materialised: boolean;
  readonly stale: boolean;
  /** `never refreshed`, `refresh reversed`, or the names in its basis that have moved on. */
  readonly staleBecause: readonly string[];
  /** Tables that RED does not load, and functions that may read anything. It cannot see their changes. */
  readonly unwatched: readonly string[];
  readonly refresh: { readonly run: number; readonly group: number; readonly at: string } | undefined;
}

interface Refresh {
  readonly run: number;
  readonly group: number;
  readonly at: string;
  readonly standing: boolean;
  readonly basis: Basis;
}

export interface MartState extends MartStatus {
  readonly mart: StoredMart;
  /** What a refresh would read now. */
  readonly basis: Basis;
  /** The tables and the materialised marts that it reads, directly or through views. */
  readonly tables: readonly string[];
  readonly upstream: readonly MartState[];
}

/** Why rows that were made on one basis are no longer those of another. */
export function staleness(refresh: Pick<Refresh, 'standing' | 'basis'> | undefined, now: Basis): string[] {
  if (!refresh) return ['never refreshed'];
  const moved = Object.keys(now).filter((name) => now[name] !== refresh.basis[name]);
  return refresh.standing ? moved : ['refresh reversed', ...moved];
}

/** Every mart in dependency order, with whether it lags behind what it reads. */
export async function martStatus(database: Database): Promise<MartStatus[]> {
  if (database.kind === 'memory') return [];
  const db = await withSql(database, 'A mart');
  const states = await db.transaction(martStates, { snapshot: true });
  return states.map(({ mart, basis, tables, upstream, ...status }) => status);
}

export async function martStates(tx: SqlTransaction): Promise<MartState[]> {
  const marts = await storedMarts(tx);
  const refreshes = await readRefreshes(tx);
  const ofTables = await tableStates(tx, (name) =>
    marts.some(({ reads }) => reads.opaque || reads.tables.includes(name)),
  );
  const states: MartState[] = [];
  for (const mart of marts) {
    const reached = withUpstream(marts, mart, 'views');
    const queries = reached.filter((each) => each === mart || !each.materialised);
    const all = (part: 'tables' | 'today' | 'others' | 'opaque'): string[] => [
      ...new Set(queries.flatMap(({ reads }) => reads[part] ?? [])),
    ];
    const upstream = states.filter((state) => state.materialised && reached.includes(state.mart));
    const watched = (part: 'tables' | 'today'): string[] =>
      all('opaque').length > 0 ? [...ofTables.keys()] : all(part);
    const basis = Object.fromEntries([
      ...watched('tables').map((name) => [`table ${name}`, ofTables.get(name)?.state]),
      ...watched('today').map((name) => [`today in ${name}`, ofTables.get(name)?.today]),
      ...queries.map(({ name, sql }) => [`mart ${name}`, createHash('sha256').update(sql).digest('hex')]),
      ...upstream.map(({ name, refresh }) => [`mart ${name}`, String(refresh?.run)]),
    ]);
    const refresh = refreshes.get(mart.name);
    const staleBecause = new Set([
      ...(mart.materialised ? staleness(refresh, basis) : []),
      ...upstream.filter(({ stale }) => stale).map(({ name }) => `mart ${name}`),
    ]);
    states.push({
      name: mart.name,
      materialised: mart.materialised,
      stale: staleBecause.size > 0,
      staleBecause: [...staleBecause],
      unwatched: [...new Set([...all('others'), ...all('opaque')])],
      refresh: refresh && { run: refresh.run, group: refresh.group, at: refresh.at },
      mart,
      basis,
      tables: all('tables'),
      upstream,
    });
  }
  return states;
}

async function readRefreshes(tx: SqlTransaction): Promise<Map<string, Refresh>> {
  const rows = await tx.query<{ name: string; refresh: string }>(sql`
    select m.name, json_build_object('run', r.id, 'group', r.run_group, 'at', ${isoInstant(raw('r.ended_at'))},
                                     'standing', r.status = 'done', 'basis', m.basis) as refresh
    from ${tx.db.name('adm', 'mart')} m join ${tx.db.name('adm', 'run')} r on r.id = m.refresh_run`);
  return new Map(rows.map(({ name, refresh }) => [name, JSON.parse(refresh)]));
}

/** Every load, correction and reversal gives its table a later stamp. Retention computes the marts again when it ends. */
async function tableStates(
  tx: SqlTransaction,
  isRead: (table: string) => boolean,
): Promise<Map<string, { state: string; today: string }>> {
  const storage = storageOf(tx);
  const states = new Map<string, { state: string; today: string }>();
  for (const table of await storage.catalog.definitions()) {
    if (!isRead(table.name)) continue;
    const { lastStamp, horizon } = await storage.table(table).control.state();
    const state = `${table.version} ${lastStamp}${horizon?.unfinished ? ' expiring' : ''}`;
    states.set(table.name, { state, today: dayInZone(Date.now(), zoneOfToday(table)) });
  }
  return states;
}
