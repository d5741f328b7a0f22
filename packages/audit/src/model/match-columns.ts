/**
 * Identifies a column of an application's table. `place` is `<origin>.<column number>`, where the origin differs after
 * a dump is restored, because a restore numbers the columns anew.
 */
export interface ColumnIdentity {
  readonly name: string;
  readonly place: string;
}

/** A column that the application's table has now. */
export interface LiveColumn extends ColumnIdentity {
  readonly type: string;
  readonly historyType: string;
}

/** A column of a history table, with the name and type of the application's column whose values it holds. */
export interface HistoryColumn extends LiveColumn {
  readonly historyName: string;
  readonly keyPosition: number | null;
  readonly dropped: boolean;
  /** Entries below this step were written before the column existed. */
  readonly addedStep: string;
  /** Entries below this step were written while it had another type. */
  readonly retypedStep: string;
  /** An ALTER TABLE may have replaced the column's values just before each of these steps. */
  readonly rewrittenSteps: readonly string[];
  /** For each step at which the column was added or rewritten, the earliest instant at which that was seen. */
  readonly alteredBefore: Readonly<Record<string, string>>;
}

/** Pairs a history column with the live column that it belongs to. Either can be missing. */
export interface ColumnMatch {
  /** The column as it was last seen. */
  latest: ColumnIdentity;
  readonly stored?: HistoryColumn;
  live?: LiveColumn;
  /** The keys under which `history_pending` holds its values. */
  readonly pendingPlaces: string[];
}

const origin = ({ place }: ColumnIdentity): string | undefined => place.split('.')[0];

export const numberOf = ({ place }: ColumnIdentity): string => place.split('.')[1] as string;

/**
 * Compares by number, which survives a rename, or by name after a restore. `capture_statement` does the same in SQL.
 */
export function isSameColumn(left: ColumnIdentity, right: ColumnIdentity): boolean {
  return origin(left) === origin(right) ? left.place === right.place : left.name === right.name;
}

/** `pending` is in the order of writing. Dropped columns come last, so that live ones get their own names. */
export function matchColumns(
  stored: readonly HistoryColumn[],
  pending: readonly ColumnIdentity[],
  live: readonly LiveColumn[],
): ColumnMatch[] {
  const matches: ColumnMatch[] = stored.map((column) => ({
    latest: column,
    stored: column,
    pendingPlaces: [],
  }));

  function matchFor(seen: ColumnIdentity): ColumnMatch {
    const known = matches.find(({ latest, stored }) => !stored?.dropped && isSameColumn(latest, seen));
    const match = known ?? { latest: seen, pendingPlaces: [] };
    if (!known) matches.push(match);
    match.latest = seen;
    return match;
  }

  for (const seen of pending) matchFor(seen).pendingPlaces.push(seen.place);
  for (const column of live) matchFor(column).live = column;
  return matches.sort((left, right) => Number(!left.live) - Number(!right.live));
}
