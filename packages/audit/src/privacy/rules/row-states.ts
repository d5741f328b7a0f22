/** The values of some columns of a row, as text. */
export type Values = readonly (string | null)[];

/** A row of a tracked table as it is now, or as an entry of its history has it. */
export interface RowState {
  /** `tableoid` and `ctid`. They stay the same while the table is locked. */
  readonly address: readonly [relation: string, place: string];
  /** The step of the change that ended the state. It is infinite for the present row. */
  readonly step: number;
  /** That change. Unset for the present row. */
  readonly operation: string | undefined;
  /** Its time. */
  readonly at: string | undefined;
  /** Only the columns that were asked for. */
  readonly values: ReadonlyMap<string, string | null>;
  /** All columns. Set only for an export. */
  readonly whole?: Record<string, unknown> | undefined;
}

/** All that a table and its history have under one primary key. */
export interface TrackedRow {
  readonly table: string;
  /** Oldest first. */
  readonly states: readonly RowState[];
}

export function isLive(state: RowState): boolean {
  return state.operation === undefined;
}

/** False for an entry that only says that the row began, and has nothing but its key. */
export function holdsRow({ operation }: RowState): boolean {
  return operation !== 'insert' && operation !== 'track';
}

export function valuesOf(state: RowState, columns: readonly string[]): Values {
  return columns.map((name) => state.values.get(name) ?? null);
}

/** One text for the values, to compare and look up. As in SQL, a reference with a NULL in it refers to nothing. */
export function textOf(values: Values): string | undefined {
  return values.includes(null) ? undefined : JSON.stringify(values);
}

/** The step at which the state with this index was written. It is 0 if that was before history began. */
export function beganAt({ states }: TrackedRow, index: number): number {
  return states[index - 1]?.step ?? 0;
}

/** Whether the row was gone after this state. Its key may then be used again. */
export function endsRow({ operation }: RowState): boolean {
  return operation === 'delete' || operation === 'truncate';
}
