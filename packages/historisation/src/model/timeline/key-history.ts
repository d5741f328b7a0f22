import { stillKnown } from './business-time.js';
import type { Interval, Rank } from './timeline.js';

// What is stored about one key in one business domain: its versions, and the statements that they were made from.
//
// - An *incoming* statement is one that the current run makes.
// - A *stored* statement is kept, because a reversal or a late delivery may need it again.
// - An *implied* statement is one of a full run that needs no storing, because the versions show it. If the run for
//   1 March says "a" and wins there, the version for 1 March, as known just after that run, has "a". Versions are
//   never overwritten, so that can be read back at any time. Most statements are of this kind.

/** A row, as the encoded fields of all stored columns, with the run and line that brought it. */
export interface Stated {
  readonly row: string;
  readonly statedRun: number;
  readonly statedLine: number | undefined;
}

export interface NewVersion extends Interval, Stated {}

/** The technical time of a version or stored statement. It is *believed* until a run closes it. */
export interface Known {
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly openedRun: number;
  readonly closedRun: number | undefined;
}

export interface Version extends NewVersion, Known {}

export interface IncomingStatement extends Interval {
  /** `silent` marks a key that a full delivery says nothing about, because it rejected the key's record. */
  readonly kind: 'row' | 'absent' | 'silent';
  /** The business date that it ranks by. A correction has the open end, which ranks above all dates. */
  readonly date: string;
  readonly sequence: string | undefined;
  readonly row: string | undefined;
  readonly line: number | undefined;
  /** Set for a partial statement: the ids of the columns that it names. Its row has the key too, and NULL elsewhere. */
  readonly columns?: readonly string[] | undefined;
}

/** It is closed when its run is reversed. */
export interface StoredStatement extends IncomingStatement, Known {
  /** The `arrival` of its run. Only CTL stores that, so `withArrivals` adds it after reading. */
  readonly arrival?: string | undefined;
}

export interface KeyHistory {
  readonly versions: readonly Version[];
  readonly storedStatements: readonly StoredStatement[];
  /** All stored statements by run. It is set when `storedStatements` has only those that matter to one run. */
  readonly statementsByRun?: ReadonlyMap<number, readonly StoredStatement[]>;
}

export const noHistory: KeyHistory = { versions: [], storedStatements: [] };

/** A run, as far as timelines need to know it. */
export interface StatingRun {
  readonly id: number;
  readonly stamp: string;
  readonly date: string;
  /** Set if an earlier run brought the same delivery. The run then ranks at this time, and not at its own stamp. */
  readonly arrival?: string | undefined;
  /** Set for a full delivery: the business time for which it states every key. */
  readonly scope?: Interval | undefined;
}

export type StampedRun = Pick<StatingRun, 'id' | 'stamp' | 'arrival'>;

export interface FullRun extends StatingRun {
  readonly scope: Interval;
}

/** What one run does to one key. */
export interface Revision {
  readonly closed: readonly Version[];
  readonly opened: readonly NewVersion[];
  /** Where the timeline differs from before. */
  readonly changed: readonly Interval[];
  /** Those of the incoming statements that must be stored. */
  readonly storedStatements: readonly IncomingStatement[];
}

/** The rank of a run's statements that have its date and no sequence number, as all of a full run's do. */
export function rankOf({ date, stamp, arrival }: StatingRun): Rank {
  return { date, commit: stamp, arrival };
}

/** Gives each stored statement the `arrival` of its run. `arrivals` is by run id, and lacks the runs that have none. */
export function withArrivals(
  storedStatements: Map<number, StoredStatement[]>,
  arrivals: ReadonlyMap<number, string>,
): Map<number, StoredStatement[]> {
  if (arrivals.size === 0) return storedStatements;
  const withArrival = (item: StoredStatement): StoredStatement =>
    arrivals.has(item.openedRun) ? { ...item, arrival: arrivals.get(item.openedRun) } : item;
  return new Map([...storedStatements].map(([bsk, items]) => [bsk, items.map(withArrival)]));
}

/** True if the ranks among these statements can matter to a new run, because one of them is partial. */
export function needArrivals(storedStatements: readonly StoredStatement[]): boolean {
  return storedStatements.length > 1 && storedStatements.some(({ columns }) => columns);
}

export function isKnownAt({ knownFrom, knownTo }: Known, stamp: string): boolean {
  return knownFrom <= stamp && stamp < knownTo;
}

export function isBelieved({ closedRun }: Known): boolean {
  return closedRun === undefined;
}

/** Whether a stored statement competes for the timeline: it says something, and its run has not been reversed. */
export function competes(stored: StoredStatement): boolean {
  return stored.kind !== 'silent' && isBelieved(stored);
}

export function covers({ from, to }: Interval, moment: string): boolean {
  return from <= moment && moment < to;
}

/** A statement without a row. */
export function absence(
  { from, to }: Interval,
  date: string,
  kind: 'absent' | 'silent' = 'absent',
): IncomingStatement {
  return { kind, from, to, date, sequence: undefined, row: undefined, line: undefined, columns: undefined };
}

export function openedBy(run: StampedRun): Known {
  return { knownFrom: run.stamp, knownTo: stillKnown, openedRun: run.id, closedRun: undefined };
}

export function closedBy<Item extends Known>(item: Item, run: StampedRun): Item {
  return { ...item, knownTo: run.stamp, closedRun: run.id };
}

export function storedBy(incoming: IncomingStatement, run: StampedRun): StoredStatement {
  return { ...incoming, ...openedBy(run), arrival: run.arrival };
}

/** The history as it was just before a stamp. */
export function rewound({ versions, storedStatements }: KeyHistory, stamp: string): KeyHistory {
  const rewind = <Item extends Known>(items: readonly Item[]): Item[] =>
    items
      .filter(({ knownFrom }) => knownFrom < stamp)
      .map((item) => (item.knownTo >= stamp ? { ...item, knownTo: stillKnown, closedRun: undefined } : item));
  return { versions: rewind(versions), storedStatements: rewind(storedStatements) };
}

/** The history after a run's revision. */
export function revised(history: KeyHistory, revision: Revision, run: StampedRun): KeyHistory {
  if (revision.changed.length === 0 && revision.storedStatements.length === 0) return history;
  const closed = new Set(revision.closed);
  return {
    versions: [
      ...history.versions.map((version) => (closed.has(version) ? closedBy(version, run) : version)),
      ...revision.opened.map((version): Version => ({ ...version, ...openedBy(run) })),
    ],
    storedStatements: [
      ...history.storedStatements,
      ...revision.storedStatements.map((incoming) => storedBy(incoming, run)),
    ],
  };
}

/** The history with the stored statements of a reversed run closed. */
export function withoutStatementsOf(history: KeyHistory, reversed: number, by: StampedRun): KeyHistory {
  const storedStatements = history.storedStatements.map((item) =>
    item.openedRun === reversed ? closedBy(item, by) : item,
  );
  return { versions: history.versions, storedStatements };
}

/** The version that shows at a moment once the revision is made to these believed versions. */
export function rowAt(
  believed: readonly Version[],
  { closed, opened }: Revision,
  moment: string,
): NewVersion | undefined {
  const isThere = (version: NewVersion): boolean => covers(version, moment);
  return opened.find(isThere) ?? (closed.some(isThere) ? undefined : believed.find(isThere));
}
