import {
  type Database,
  type MemoryTransaction,
  type SqlTransaction,
  sql,
  type Transaction,
  transact,
} from '@red/core';
import { compareText, join, type TextRow, undoablePut } from '@red/core/internal';
import type { MirrorRecord, Setup } from '../model/mirror-record.js';
import { positionOf } from '../model/position.js';
import { hasMirrors } from './mirror-format.js';

export type MirrorChange = Partial<
  Pick<MirrorRecord, 'position' | 'lastCommit' | 'time' | 'setup' | 'health'>
>;

interface MirrorStore {
  /** In order of name. */
  list(): Promise<MirrorRecord[]>;
  /** Adds the mirror with this setup if there is none, raises its turn, and gives it as it then is. */
  takeTurn(name: string, setup: Setup): Promise<MirrorRecord>;
  /** Sets the properties that `change` has. False if it is no longer this turn. The commit is then durable. */
  update(mirror: Pick<MirrorRecord, 'name' | 'turn'>, change: MirrorChange): Promise<boolean>;
}

export function mirrorStoreOf(tx: Transaction): MirrorStore {
  return tx.kind === 'memory' ? memoryMirrors(tx) : postgresMirrors(tx);
}

export async function storedMirrors(db: Database): Promise<MirrorRecord[]> {
  return (await hasMirrors(db)) ? transact(db, (tx) => mirrorStoreOf(tx).list()) : [];
}

function memoryMirrors(tx: MemoryTransaction): MirrorStore {
  const records = tx.db.slot('mirror/records', () => new Map<string, MirrorRecord>());
  return {
    list: async () => [...records.values()].sort((left, right) => compareText(left.name, right.name)),
    async takeTurn(name, setup) {
      const before = records.get(name) ?? { name, turn: 0, setup };
      const record = { ...before, turn: before.turn + 1 };
      undoablePut(tx, records, name, record);
      return record;
    },
    async update({ name, turn }, change) {
      const record = records.get(name);
      if (record?.turn === turn) undoablePut(tx, records, name, { ...record, ...change });
      return record?.turn === turn;
    },
  };
}

function postgresMirrors(tx: SqlTransaction): MirrorStore {
  const table = tx.db.name('adm', 'mirror');
  return {
    list: async () => (await tx.query(sql`select * from ${table} order by name collate "C"`)).map(recordOf),
    async takeTurn(name, setup) {
      const [row] = await tx.query(sql`
        insert into ${table} as mirror (name, turn, setup) values (${name}, 1, ${JSON.stringify(setup)})
        on conflict (name) do update set turn = mirror.turn + 1 returning *`);
      return recordOf(row as TextRow);
    },
    async update({ name, turn }, change) {
      const json = (value: object | undefined): string | null => (value ? JSON.stringify(value) : null);
      const assignments = [
        'position' in change && sql`position = ${change.position ?? null}`,
        'lastCommit' in change && sql`last_commit = ${change.lastCommit ?? null}`,
        'time' in change && sql`time = ${change.time ?? null}`,
        'setup' in change && sql`setup = ${json(change.setup)}`,
        'health' in change && sql`health = ${json(change.health)}`,
      ].filter((assignment) => assignment !== false);
      // The source forgets what the mirror confirms, so this commit must survive a crash.
      tx.query(
        sql`select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`,
      );
      const updated = await tx.query(
        sql`update ${table} set ${join(assignments)} where name = ${name} and turn = ${turn} returning 1`,
      );
      return updated.length > 0;
    },
  };
}

function recordOf({
  name,
  turn,
  position,
  last_commit: lastCommit,
  time,
  setup,
  health,
}: TextRow): MirrorRecord {
  return {
    name: name as string,
    turn: Number(turn),
    position: position ? positionOf(position) : undefined,
    lastCommit: lastCommit ?? undefined,
    time: time ? Number(time) : undefined,
    setup: JSON.parse(setup as string),
    health: health ? JSON.parse(health) : undefined,
  };
}

/** For a copy of a warehouse. Two mirrors cannot share a slot, so the copy's will make its own, with a new snapshot. */
export async function releaseSlots(tx: SqlTransaction): Promise<void> {
  const store = mirrorStoreOf(tx);
  for (const record of await store.list()) await store.update(record, withoutSlot(record));
}

export function withoutSlot({ setup }: MirrorRecord): MirrorChange {
  return {
    position: undefined,
    health: undefined,
    setup: { ...setup, system: undefined, slot: undefined, publicationOid: undefined },
  };
}
