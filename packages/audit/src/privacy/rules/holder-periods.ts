import { type Holder, type MatchedRow, type Owner, owning } from './row-links.js';
import { endsRow, isLive, textOf, valuesOf } from './row-states.js';

/** A period lasts until the next one starts. `holder` is unset if the row was another person's. */
interface Period<Person extends Owner> {
  readonly afterStep: number;
  readonly holder: Holder<Person> | undefined;
}

/** For each value that was ever a person's, its periods in order. */
export type HolderPeriods<Person extends Owner> = ReadonlyMap<string, readonly Period<Person>[]>;

/** Who held the values in some columns of a parent table, and when. `rows` must have every state with such a value. */
export function holderPeriods<Person extends Owner>(
  rows: Iterable<MatchedRow<Person>>,
  columns: readonly string[],
): HolderPeriods<Person> {
  const periods = new Map<string, Period<Person>[]>();
  function add(value: string | undefined, period: Period<Person>): void {
    if (value !== undefined && !periods.get(value)?.push(period)) periods.set(value, [period]);
  }
  for (const { row, spans } of rows) {
    for (const { state, from, matches } of spans) {
      const own = owning(matches);
      const holder = own[0] && {
        owner: own[0].holder.owner,
        parent: { row, state },
        // As in history, a hold on the subjects' own table does not reach the tables that refer to it.
        isHeld: own.some(({ isHeld, link }) => isHeld && link.distance >= 0),
        isUnassigned: own.every(({ isUnassigned }) => isUnassigned),
      };
      add(textOf(valuesOf(state, columns)), { afterStep: from, holder });
    }
    // The rows that a table had when it was dropped are lost, and with them their owners.
    const last = row.states.at(-1);
    if (last && !isLive(last) && !endsRow(last))
      add(textOf(valuesOf(last, columns)), { afterStep: last.step, holder: undefined });
  }
  for (const [value, all] of periods) {
    if (all.some(({ holder }) => holder)) all.sort((left, right) => left.afterStep - right.afterStep);
    else periods.delete(value);
  }
  return periods;
}

/** A deleted parent stays with its last holder, so a cascade counts with it. Before the first period, that one counts. */
export function holderAtStep<Person extends Owner>(
  periods: readonly Period<Person>[] | undefined,
  step: number,
): Holder<Person> | undefined {
  return (periods?.findLast(({ afterStep }) => afterStep <= step) ?? periods?.[0])?.holder;
}

/** The steps at which a value went to another holder, or came under another rule. */
export function handoversOf<Person extends Owner>(periods: readonly Period<Person>[]): number[] {
  return periods.flatMap(({ afterStep, holder }, index) => {
    const before = periods[Math.max(index - 1, 0)]?.holder;
    const isSame = (['owner', 'isHeld', 'isUnassigned'] as const).every(
      (part) => holder?.[part] === before?.[part],
    );
    return isSame ? [] : afterStep;
  });
}

/** A number that grows when more of the periods become a person's, or come under a stricter rule. */
export function weightOf<Person extends Owner>(periods: HolderPeriods<Person> | undefined): number {
  let weight = 0;
  for (const { holder } of [...(periods?.values() ?? [])].flat())
    weight += holder ? 2 + Number(holder.isHeld) + Number(!holder.isUnassigned) : 1;
  return weight;
}
