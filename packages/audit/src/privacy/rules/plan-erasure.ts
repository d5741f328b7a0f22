import { ErasedValues, type PlanContext, type TableFacts } from './erased-values.js';
import { type Match, type MatchedRow, type Owner, owning } from './row-links.js';
import {
  holdsRow,
  isLive,
  type RowState,
  type TrackedRow,
  textOf,
  type Values,
  valuesOf,
} from './row-states.js';

/** New values for a row or an entry. */
export interface StateChange {
  readonly state: RowState;
  readonly values: ReadonlyMap<string, string | null>;
  /** False if it is another person's, and loses only a reference. */
  readonly isOwn: boolean;
}

/** What an erasure does to one table and its history. */
export interface TablePlan {
  readonly deleted: RowState[];
  readonly changed: StateChange[];
  /** Present rows that were to be deleted, and stay as blank rows because others need them. They are among `changed`. */
  readonly retained: RowState[];
  /** The keys of deleted rows whose history stays. It needs an entry that ends them. */
  readonly ended: Values[];
}

type Facts = Pick<PlanContext<Owner>, 'tables' | 'enforced' | 'digestOf'>;

/**
 * Decides what becomes of each matched state, by table. A row that is to be deleted stays, blank, if a row that stays
 * cannot let go of it: because of a NOT NULL foreign key, or a legal hold. So no cascade has anything left to take.
 */
export function planErasure<Person extends Owner>(
  rows: readonly MatchedRow<Person>[],
  facts: Facts,
): Map<string, TablePlan> {
  const byRow = new Map(rows.map((matched) => [matched.row, matched]));
  const [pinned, needed] = [new Set<TrackedRow>(), new Set<TrackedRow>()];
  const subjects = subjectRows(rows);
  const matched = (row: TrackedRow): MatchedRow<Person> => byRow.get(row) as MatchedRow<Person>;
  const liveOf = (row: TrackedRow): RowState | undefined => row.states.findLast(isLive);
  const isDue = (row: TrackedRow, state: RowState): boolean => {
    const own = owning(matched(row).matches.get(state));
    return own[0]?.action === 'delete' && !own.some(({ isHeld }) => isHeld);
  };
  const context: PlanContext<Person> = {
    ...facts,
    matched,
    parentOf: ({ link, holder }) =>
      holder.parent?.row ??
      (link.parent && holder.given && subjects.get(link.parent.table + textOf(holder.given.key))),
    isPinned: (row) => pinned.has(row),
    isGone(row) {
      const live = liveOf(row);
      return !live || (isDue(row, live) && !needed.has(row));
    },
  };
  const values = new ErasedValues(context);

  // A set's iterator also visits what is added meanwhile, so these two loops follow references upwards.
  const matchesOf = (row: TrackedRow): Match<Person>[] => [...matched(row).matches.values()].flat();
  const pinParent = (match: Match<Person>): void => {
    const parent = context.parentOf(match);
    if (parent) for (const set of [pinned, needed]) set.add(parent);
  };
  for (const { matches } of rows)
    for (const ofState of matches.values()) {
      const isHeld = owning(ofState).some((match) => match.isHeld);
      for (const match of ofState) if (isHeld || match.isHeld) pinParent(match);
    }
  for (const row of pinned) for (const match of owning(matchesOf(row))) pinParent(match);

  const staying = new Set(rows.map(({ row }) => row).filter((row) => !context.isGone(row)));
  for (const row of staying) {
    const live = liveOf(row) as RowState;
    for (const match of matched(row).matches.get(live) ?? []) {
      const parent = match.refers && facts.enforced.has(match.link) ? context.parentOf(match) : undefined;
      if (!parent || !liveOf(parent) || !context.isGone(parent) || values.canClear(row, live, match))
        continue;
      for (const set of [needed, staying]) set.add(parent);
    }
  }

  const plans = new Map<string, TablePlan>();
  for (const table of facts.tables.keys())
    plans.set(table, { deleted: [], changed: [], retained: [], ended: [] });
  for (const { row, matches } of rows) {
    const plan = plans.get(row.table) as TablePlan;
    const live = liveOf(row);
    if (context.isGone(row) && !pinned.has(row) && isWhollyDue(matched(row))) {
      for (const state of row.states) plan.deleted.push(state);
      continue;
    }
    const { key } = facts.tables.get(row.table) as TableFacts;
    const changes = new Map([...matches.keys()].map((state) => [state, values.of(row, state)]));
    // An entry that has only the key must stay with its row.
    const newKey = new Map([...([...changes.values()].at(-1) ?? [])].filter(([name]) => key.includes(name)));
    for (const state of row.states) {
      const own = owning(matches.get(state));
      const isOwn = own.length > 0 && !own.some(({ isHeld }) => isHeld);
      const next = holdsRow(state) ? (changes.get(state) ?? new Map()) : newKey;
      if (state === live && context.isGone(row)) {
        plan.deleted.push(state);
        plan.ended.push(key.map((name) => newKey.get(name) ?? state.values.get(name) ?? null));
      } else if (next.size > 0 || (isOwn && state !== live))
        plan.changed.push({ state, values: next, isOwn });
    }
    if (live && isDue(row, live) && needed.has(row)) plan.retained.push(live);
  }
  return plans;
}

/** The subjects' own rows, by table and key. */
function subjectRows<Person extends Owner>(rows: readonly MatchedRow<Person>[]): Map<string, TrackedRow> {
  const found = new Map<string, TrackedRow>();
  for (const { row, matches } of rows)
    for (const [state, ofState] of matches)
      for (const { link } of ofState)
        if (link.distance < 0) found.set(row.table + textOf(valuesOf(state, link.columns)), row);
  return found;
}

/** Whether a row's whole history can go. If it has also had another owner, that person's past must stay readable. */
function isWhollyDue<Person extends Owner>({ row, matches }: MatchedRow<Person>): boolean {
  const own = row.states.filter(holdsRow).map((state) => owning(matches.get(state)));
  const deletes = ({ link, holder }: Match<Person>): boolean => holder.owner.ruleOf(link).action === 'delete';
  return (
    own.some(([strictest]) => strictest?.action === 'delete') &&
    own.every((ofState) => ofState.some(deletes) && !ofState.some(({ isHeld }) => isHeld))
  );
}
