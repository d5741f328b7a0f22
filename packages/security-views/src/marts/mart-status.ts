import { createHash } from 'node:crypto';
import { type Database, type SqlTransaction, sql } from '@red/core';
import { dayInZone, isoInstant, raw } from '@red/core/internal';
import { type StoredMart, storageOf, storedMarts, zoneOfToday } from '@red/historisation/internal';
import { withUpstream } from './find-marts.js';
import { withSql } from './with-sql.js';

/**
 * The state of everything that a mart reads, under keys such as `table customer`, `mart totals` and `today in
 * customer`.
 */
type Basis = Readonly<Record<string, string>>;

/** Whether a mart is up to date, as `martStatus` reports it. */
export interface MartStatus {
  readonly name: string;
  readonly materialised: boolean;
  readonly stale: boolean;
  /** `never refreshed`, `refresh reversed`, or what has changed since the refresh, such as `table customer`. */
  readonly staleBecause: readonly string[];
  /**
   * What it reads and RED cannot watch for changes: tables that RED does not load, and functions that may read
   * anything.
   */
  readonly unwatched: readonly string[];
  readonly refresh: { readonly run: number; readonly group: number; readonly at: string } | undefined;
}

interface Refresh extends NonNullable<MartStatus['refresh']> {
  readonly reversed: boolean;
  readonly basis: Basis;
}

interface MartState extends MartStatus {
  readonly mart: StoredMart;
  /** What a refresh would read now. */
  readonly basis: Basis;
  /** The tables and the materialised marts that it reads, directly or through views. */
  readonly tables: readonly string[];
  readonly upstream: readonly MartState[];
}

/** Why the rows of a refresh are out of date. Empty if they are not. */
function staleness(refresh: Refresh | undefined, now: Basis): string[] {
  if (!refresh) return ['never refreshed'];
  const changed = Object.keys(now).filter((name) => now[name] !== refresh.basis[name]);
  return refresh.reversed ? ['refresh reversed', ...changed] : changed;
}

/** Lists the marts in dependency order, and says which are stale. */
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
    const inputs = withUpstream(marts, mart, 'views');
    const queries = inputs.filter((each) => each === mart || !each.materialised);
    const all = (part: 'tables' | 'today' | 'others' | 'opaque'): string[] => [
      ...new Set(queries.flatMap(({ reads }) => reads[part] ?? [])),
    ];
    const upstream = states.filter((state) => state.materialised && inputs.includes(state.mart));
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
                                     'reversed', r.status <> 'done', 'basis', m.basis) as refresh
    from ${tx.db.name('adm', 'mart')} m join ${tx.db.name('adm', 'run')} r on r.id = m.refresh_run`);
  return new Map(rows.map(({ name, refresh }) => [name, JSON.parse(refresh)]));
}

/**
 * A table's state changes with its definition and with every run. It also differs while retention is under way, which
 * computes the marts again when it ends.
 */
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
