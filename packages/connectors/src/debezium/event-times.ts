import { createHash } from 'node:crypto';
import { LogClock, type Step } from './log-clock.js';
import { type StepsMemo, TimeSteps } from './time-steps.js';

const maxLifting = 32;
const maxPartitions = 256;

/** For each server, the steps of its clock, whose orders are in hex, and the steps within equal times. */
export type TimesMemo = Record<string, { clock: [order: string, time: number][]; steps: StepsMemo }>;

/** Stands for a name in a memo, which then has no text that an erasure would have to search. */
export const digestOf = (name: unknown): string =>
  createHash('sha256').update(String(name)).digest('hex').slice(0, 8);

/**
 * Dates the events that one reading has of one server. History goes by time first, but MySQL dates a change by its
 * statement's start, and a snapshot is dated after changes that follow it. An event therefore gets at least the time of
 * each known event that is before it in the log. Events that come again, or from a slower partition, keep their place.
 */
export class ServerTimes {
  readonly steps: TimeSteps = new TimeSteps();
  /** The last steps that made an event later. It needs them again if it comes again. */
  readonly #lifting = new Set<Step>();
  /** The next load goes on from these, and partitions may be far apart. */
  readonly #partitionEnds = new Map<number | undefined, Step>();
  /** The time of rows that have no place in the log, and came before any event that has one. */
  #unplaced = 0;

  constructor(private readonly clock: LogClock) {}

  date(order: bigint | undefined, own: number, partition: number | undefined): number {
    const { clock } = this;
    // A snapshot's row without a place may be an old one that comes again, so it is never made later.
    if (order === undefined) {
      if (clock.furthest === undefined) this.#unplaced = Math.max(this.#unplaced, own);
      else this.#add([clock.furthest, own], partition);
      return own;
    }
    if (clock.furthest === undefined && this.#unplaced > 0) clock.add([order - 1n, this.#unplaced]);
    if (clock.furthest === undefined || order > clock.furthest) clock.furthest = order;

    const before = clock.before(order);
    const time = Math.max(own, before?.[1] ?? 0);
    if (before && time > own && this.#lifting.add(before).size > maxLifting)
      this.#lifting.delete(this.#lifting.values().next().value as Step);
    this.#add([order, time], partition);
    return time;
  }

  /** What later loads need of the clock. Call it after the last event. */
  stepsToKeep(): Step[] {
    const { clock } = this;
    if (clock.furthest === undefined && clock.last) clock.add([clock.last[0], this.#unplaced]);
    const ends = [...this.#partitionEnds.values()].slice(0, maxPartitions);
    return clock.last ? [...new Set([...this.#lifting, ...ends, clock.last])] : [];
  }

  #add(step: Step, partition: number | undefined): void {
    this.clock.add(step);
    if (step[1] > (this.#partitionEnds.get(partition)?.[1] ?? 0)) this.#partitionEnds.set(partition, step);
  }
}

/** The times of one reading. Its clocks start from the memos of earlier loads, and it leaves a memo for later ones. */
export class EventTimes {
  /** By a digest of the server's name. */
  readonly #byDigest = new Map<string, ServerTimes>();
  readonly #byName = new Map<unknown, ServerTimes>();

  constructor(
    private readonly clocks: Map<string, LogClock>,
    memos: readonly TimesMemo[],
  ) {
    for (const memo of memos) {
      for (const [digest, { clock, steps }] of Object.entries(memo)) {
        for (const [order, time] of clock) this.#clockOf(digest).add([BigInt(`0x${order}`), time]);
        this.#timesOf(digest).steps.restore(steps);
      }
    }
    for (const digest of clocks.keys()) this.#timesOf(digest);
  }

  /** Positions on two servers cannot be compared. */
  of(server: unknown): ServerTimes {
    let times = this.#byName.get(server);
    if (!times) {
      times = this.#timesOf(digestOf(server));
      this.#byName.set(server, times);
    }
    return times;
  }

  memo(): TimesMemo {
    const servers = [...this.#byDigest].map(([digest, times]) => {
      const clock = times.stepsToKeep().map(([order, time]) => [order.toString(16), time]);
      return [digest, { clock, steps: times.steps.memo() }];
    });
    return Object.fromEntries(servers);
  }

  #clockOf(digest: string): LogClock {
    if (!this.clocks.has(digest)) this.clocks.set(digest, new LogClock());
    return this.clocks.get(digest) as LogClock;
  }

  #timesOf(digest: string): ServerTimes {
    if (!this.#byDigest.has(digest)) this.#byDigest.set(digest, new ServerTimes(this.#clockOf(digest)));
    return this.#byDigest.get(digest) as ServerTimes;
  }
}
