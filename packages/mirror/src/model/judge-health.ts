import { choiceOf } from './choices.js';
import type { Health, LeftOut, MirrorRecord, Setup } from './mirror-record.js';
import { timeText } from './position.js';
import { labelOf } from './source-table.js';

/** A table or a column that the options choose, and that is not mirrored. */
export interface LeftOutTable {
  /** Its name in the source, such as `public.users` or `public.users.card_new`. */
  readonly table: string;
  readonly reason: string;
}

/** How a mirror is doing. */
export interface MirrorStatus {
  readonly mirror: string;
  /** Every state but the first needs attention. */
  readonly state: 'up to date' | 'incomplete' | 'behind' | 'failed';
  readonly reason?: string | undefined;
  readonly isRunning: boolean;
  /** How far history is behind the source. While the mirror does not run, this grows with the clock. */
  readonly lagSeconds: number;
  readonly slot: string;
  /** The WAL that the source keeps for the slot, when that was last measured. */
  readonly walBytes?: number | undefined;
  readonly measuredAt?: string | undefined;
  /** The business time of the last change or snapshot. */
  readonly lastChangeAt?: string | undefined;
  /** Its tables in the warehouse. */
  readonly tables: readonly string[];
  readonly leftOut: readonly LeftOutTable[];
}

/** A mirror that has been silent for this many milliseconds has died. */
const maxSilence = 30_000;
const megabyte = 2 ** 20;

function leftOutOf({ tables, choices }: Setup): (LeftOutTable & LeftOut)[] {
  return tables.flatMap((known) => {
    const { source, leftOut, target, addedColumns = {} } = known;
    if (leftOut) return { ...leftOut, table: labelOf(source), reason: `${leftOut.reason}.` };
    const added = target ? source.columns.filter(({ number }) => number in addedColumns) : [];
    return added.flatMap((column) => {
      const { copyOf } = choiceOf(known, tables, choices).column(column);
      if (copyOf === undefined) return [];
      const reason =
        `It looks like a copy of the excluded column "${copyOf}". If a migration is to swap the two, just wait. ` +
        'Otherwise exclude it. To mirror it all the same, give it a name with the option rename.';
      return { table: `${labelOf(source)}.${column.name}`, reason, needsAttention: true };
    });
  });
}

export function tablesOf(setup: Setup): Pick<MirrorStatus, 'tables' | 'leftOut'> {
  return {
    tables: setup.tables.flatMap(({ target }) => target?.name ?? []),
    leftOut: leftOutOf(setup).map(({ table, reason }) => ({ table, reason })),
  };
}

/** `now` is in milliseconds. `slot` is what the source says at present, if it was asked. */
export function judgeHealth(record: MirrorRecord, now: number, slot?: Health['slot'] | 'lost'): MirrorStatus {
  const { name, setup, health = { at: now, isRunning: false, lagSeconds: 0 } } = record;
  const { maxLagSeconds = 300, maxWalMegabytes = 1024 } = setup.choices;
  const age = Math.max(0, now - health.at);
  const isRunning = health.isRunning && age < maxSilence;
  const lagSeconds = Math.round(health.lagSeconds + (isRunning ? 0 : age / 1000));
  const size = slot === 'lost' ? undefined : (slot ?? health.slot);
  const { walBytes = 0, spareBytes = Number.POSITIVE_INFINITY } = size ?? {};
  const holds = `The source keeps ${Math.round(walBytes / megabyte)} MB of WAL for its slot`;
  const advice = isRunning ? 'Look for a long transaction there' : 'Start the mirror, or remove it';
  const waiting = leftOutOf(setup).find(({ needsAttention }) => needsAttention);

  const problems: [boolean, MirrorStatus['state'], string][] = [
    [health.error !== undefined, 'failed', health.error?.message ?? ''],
    [slot === 'lost', 'failed', 'Its slot is lost. Start the mirror, which takes a new snapshot.'],
    [spareBytes < walBytes, 'behind', `${holds}, which is over half of max_slot_wal_keep_size. ${advice}.`],
    [walBytes > maxWalMegabytes * megabyte, 'behind', `${holds}. ${advice}.`],
    [record.position === undefined, 'behind', 'Its first snapshot is not loaded yet.'],
    [
      lagSeconds > maxLagSeconds,
      'behind',
      isRunning
        ? `It is ${lagSeconds} s behind the source.`
        : `It is not running, and the source keeps WAL for it. ${advice}.`,
    ],
    [waiting !== undefined, 'incomplete', `${waiting?.table} is left out. ${waiting?.reason}`],
  ];
  const [, state = 'up to date', reason] = problems.find(([applies]) => applies) ?? [];
  return {
    mirror: name,
    state,
    reason,
    isRunning,
    lagSeconds,
    slot: setup.slot as string,
    walBytes: size?.walBytes,
    measuredAt: new Date(slot ? now : health.at).toISOString(),
    lastChangeAt: record.time === undefined ? undefined : timeText(record.time),
    ...tablesOf(setup),
  };
}
