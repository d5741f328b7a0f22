import type { Health, MirrorRecord, Setup } from './mirror-record.js';
import { timeText } from './position.js';
import { labelOf } from './source-table.js';

/** A table that the options choose, and that is not mirrored. */
export interface LeftOutTable {
  /** Its name in the source, with the schema. */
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

export function tablesOf({ tables }: Setup): Pick<MirrorStatus, 'tables' | 'leftOut'> {
  return {
    tables: tables.flatMap(({ target }) => target?.name ?? []),
    leftOut: tables.flatMap(({ source, leftOut }) =>
      leftOut ? { table: labelOf(source), reason: `${leftOut.reason}.` } : [],
    ),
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
  const waiting = setup.tables.find(({ leftOut }) => leftOut?.needsAttention);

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
    [
      waiting !== undefined,
      'incomplete',
      `${waiting && labelOf(waiting.source)} is left out. ${waiting?.leftOut?.reason}.`,
    ],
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
