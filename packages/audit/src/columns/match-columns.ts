/** A column as it was seen at some time. `place` is its number, after a mark of the copy of the table. */
export interface Sighting {
  readonly name: string;
  readonly place: string;
}

export interface LiveColumn extends Sighting {
  readonly type: string;
  readonly historyType: string;
}

/** A column of a history table, and the application's column that feeds or fed it. */
export interface KeptColumn extends LiveColumn {
  readonly historyName: string;
  readonly keyPosition: number | null;
  readonly dropped: boolean;
  /** Entries below this step were written before the column existed. */
  readonly addedStep: string;
  /** Entries below this step were written while it had another type. */
  readonly retypedStep: string;
  /** Just below each of these steps, an ALTER TABLE may have replaced its values. */
  readonly rewrittenSteps: readonly string[];
  /** By a step at which it was added or rewritten, an instant at which that had happened. */
  readonly alteredBefore: Readonly<Record<string, string>>;
}

/** One column through time: what the history has for it, and what it is now. */
export interface ColumnMatch {
  readonly name: string;
  readonly kept: KeptColumn | undefined;
  readonly live: LiveColumn | undefined;
  /** Where its values wait in `history_pending`. */
  readonly pendingPlaces: readonly string[];
}

const origin = ({ place }: Sighting): string | undefined => place.split('.')[0];

export const numberOf = ({ place }: Sighting): string => place.split('.')[1] as string;

/** Numbers survive a rename, and names survive a restore. `capture_statement` has the SQL twin. */
export function isSameColumn(left: Sighting, right: Sighting): boolean {
  return origin(left) === origin(right) ? left.place === right.place : left.name === right.name;
}

/** `pending` is in the order of writing. Dropped columns come last, so that live ones get their own names. */
export function matchColumns(
  kept: readonly KeptColumn[],
  pending: readonly Sighting[],
  live: readonly LiveColumn[],
): ColumnMatch[] {
  const trails: { latest: Sighting; kept?: KeptColumn; live?: LiveColumn; pendingPlaces: string[] }[] =
    kept.map((column) => ({ latest: column, kept: column, pendingPlaces: [] }));

  function follow(seen: Sighting): (typeof trails)[number] {
    let trail = trails.find(({ latest, kept }) => !kept?.dropped && isSameColumn(latest, seen));
    if (!trail) {
      trail = { latest: seen, pendingPlaces: [] };
      trails.push(trail);
    }
    trail.latest = seen;
    return trail;
  }

  for (const seen of pending) follow(seen).pendingPlaces.push(seen.place);
  for (const column of live) follow(column).live = column;
  return trails
    .map(({ latest, kept, live, pendingPlaces }) => ({ name: latest.name, kept, live, pendingPlaces }))
    .sort((left, right) => Number(!left.live) - Number(!right.live));
}
