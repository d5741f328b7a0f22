import { stillKnown } from './business-time.js';
import type { Interval, Rank } from './timeline.js';

// What is stored about one key in one business domain.
//
// A full delivery's statement on a key is not stored where history itself shows it: it is what the versions said
// for the delivery's date, as known just after its run. Versions are never overwritten, so that stays true. Every
// other statement is stored as evidence.

/** A row, as the encoded fields of all stored columns, with the run and line that brought it. */
export interface Stated {
  readonly row: string;
  readonly statedRun: number;
  readonly statedLine: number | undefined;
}

export interface NewVersion extends Interval, Stated {}

/** The technical life of a version or a piece of evidence. */
export interface Known {
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly openedRun: number;
  readonly closedRun: number | undefined;
}

export interface Version extends NewVersion, Known {}

/** A statement of the run at hand. */
export interface IncomingStatement extends Interval {
  /** `silent` says that a full delivery says nothing about the key, because it rejected its row. */
  readonly kind: 'row' | 'absent' | 'silent';
  /** The open end for a correction. */
  readonly date: string;
  readonly sequence: string | undefined;
  readonly row: string | undefined;
  readonly line: number | undefined;
}

/** A stored statement. It is closed when its run is reversed. */
export interface StoredStatement extends IncomingStatement, Known {
  /** That of its run. It is stored with the run, and `withArrivals` adds it. */
  readonly arrival?: string | undefined;
}

export interface KeyHistory {
  readonly versions: readonly Version[];
  readonly storedStatements: readonly StoredStatement[];
  /** All of the key's evidence, where `evidence` has only the part that matters to one run. */
  readonly statementsByRun?: ReadonlyMap<number, readonly StoredStatement[]>;
}

export const noHistory: KeyHistory = { versions: [], storedStatements: [] };

/** A run, as far as timelines need to know it. */
export interface StatingRun {
  readonly id: number;
  readonly stamp: string;
  readonly date: string;
  /** Set where its delivery had arrived before, with another run. It sorts among the stamps, below its own. */
  readonly arrival?: string | undefined;
  /** Set for a full delivery. */
  readonly scope?: Interval | undefined;
}

export type StampedRun = Pick<StatingRun, 'id' | 'stamp'>;

export interface FullRun extends StatingRun {
  readonly scope: Interval;
}

/** What one run does to one key. */
export interface Revision {
  readonly closed: readonly Version[];
  readonly opened: readonly NewVersion[];
  /** Where the timeline differs from before. */
  readonly changed: readonly Interval[];
  readonly storedStatements: readonly IncomingStatement[];
}

/** The rank of a run's statements that have its date and no sequence number, as all of a full run's do. */
export function rankOf({ date, stamp, arrival }: StatingRun): Rank {
  return { date, commit: stamp, arrival };
}

/** Gives the evidence of each key the arrivals of its runs. `arrivals` has the runs that have one, by id. */
export function withArrivals(
  storedStatements: Map<number, StoredStatement[]>,
  arrivals: ReadonlyMap<number, string>,
): Map<number, StoredStatement[]> {
  if (arrivals.size === 0) return storedStatements;
  const placed = (item: StoredStatement): StoredStatement =>
    arrivals.has(item.openedRun) ? { ...item, arrival: arrivals.get(item.openedRun) } : item;
  return new Map([...storedStatements].map(([bsk, items]) => [bsk, items.map(placed)]));
}

export function isKnownAt({ knownFrom, knownTo }: Known, stamp: string): boolean {
  return knownFrom <= stamp && stamp < knownTo;
}

export function isBelieved({ closedRun }: Known): boolean {
  return closedRun === undefined;
}

export function covers({ from, to }: Interval, moment: string): boolean {
  return from <= moment && moment < to;
}

export function absence(
  interval: Interval,
  date: string,
  kind: 'absent' | 'silent' = 'absent',
): IncomingStatement {
  return {
    kind,
    from: interval.from,
    to: interval.to,
    date,
    sequence: undefined,
    row: undefined,
    line: undefined,
  };
}

export function openedBy(run: StampedRun): Known {
  return { knownFrom: run.stamp, knownTo: stillKnown, openedRun: run.id, closedRun: undefined };
}

export function closedBy<Item extends Known>(item: Item, run: StampedRun): Item {
  return { ...item, knownTo: run.stamp, closedRun: run.id };
}

/** The history as it was just before a stamp. */
export function rewound({ versions, storedStatements }: KeyHistory, stamp: string): KeyHistory {
  const rewind = <Item extends Known>(items: readonly Item[]): Item[] =>
    items
      .filter(({ knownFrom }) => knownFrom < stamp)
      .map((item) => (item.knownTo >= stamp ? { ...item, knownTo: stillKnown, closedRun: undefined } : item));
  return { versions: rewind(versions), storedStatements: rewind(storedStatements) };
}

export function revised(
  history: KeyHistory,
  revision: Revision,
  run: Pick<StatingRun, 'id' | 'stamp' | 'arrival'>,
): KeyHistory {
  if (revision.changed.length === 0 && revision.storedStatements.length === 0) return history;
  const closed = new Set(revision.closed);
  return {
    versions: [
      ...history.versions.map((version) => (closed.has(version) ? closedBy(version, run) : version)),
      ...revision.opened.map((version): Version => ({ ...version, ...openedBy(run) })),
    ],
    storedStatements: [
      ...history.storedStatements,
      ...revision.storedStatements.map((incoming) => ({
        ...incoming,
        ...openedBy(run),
        arrival: run.arrival,
      })),
    ],
  };
}

/** The history with a reversed run's evidence closed. */
export function withoutStatementsOf(history: KeyHistory, reversed: number, by: StampedRun): KeyHistory {
  const storedStatements = history.storedStatements.map((item) =>
    item.openedRun === reversed ? closedBy(item, by) : item,
  );
  return { versions: history.versions, storedStatements };
}
