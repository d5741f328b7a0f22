import type { Holder, Match, MatchedRow, Owner, RowLink } from './row-links.js';
import { livesOf, type RowState, type TrackedRow, textOf, valuesOf } from './row-states.js';

/** Who held a value of a link's columns at a step. Undefined if it was none of the people sought. */
export type HolderAt<Person extends Owner> = (
  link: RowLink,
  value: string,
  step: number,
) => Holder<Person> | undefined;

/** What a link says about a state. */
interface Reading<Person extends Owner> {
  readonly link: RowLink;
  readonly refers: boolean;
  readonly holder: Holder<Person> | undefined;
}

/**
 * Decides whose each state of a row is.
 * - A state belongs to whoever held its parent when the state ended. So a present row goes with its present parent.
 * - While a link is NULL, the row stays with its last owner. Before it has one, it belongs to its first: a cart is
 *   filled by a guest and then gets a customer.
 * - The link that is nearest to the subjects' table decides. Bob's comment on Ann's claim is Bob's.
 */
export function matchRow<Person extends Owner>(
  row: TrackedRow,
  links: readonly RowLink[],
  holderAt: HolderAt<Person>,
): MatchedRow<Person> {
  const matches = new Map<RowState, Match<Person>[]>();
  for (const life of livesOf(row)) {
    const byLink = links.map((link) => readLink(life, link, holderAt));
    for (const [index, state] of life.entries()) {
      const readings = byLink.flatMap((each) => each[index] ?? []);
      const found = readings.flatMap((reading) => matchOf(reading, readings) ?? []);
      if (found.length > 0) matches.set(state, found);
    }
  }
  return { row, matches };
}

/** One reading for each state, or none if the link is NULL in all. */
function readLink<Person extends Owner>(
  life: readonly RowState[],
  link: RowLink,
  holderAt: HolderAt<Person>,
): Reading<Person>[] {
  const direct = life.map((state): Reading<Person> | undefined => {
    const value = textOf(valuesOf(state, link.columns));
    return value === undefined
      ? undefined
      : { link, refers: true, holder: holderAt(link, value, state.step) };
  });
  let last = direct.find(Boolean);
  return direct.flatMap((reading) => {
    last = reading ?? last;
    return last ? { ...last, refers: reading !== undefined } : [];
  });
}

function matchOf<Person extends Owner>(
  { link, refers, holder }: Reading<Person>,
  all: readonly Reading<Person>[],
): Match<Person> | undefined {
  if (!holder) return undefined;
  const { owner } = holder;
  const rule = owner.ruleOf(link);
  const isAnothers = all.some(
    (other) =>
      !other.holder && other.link.distance < link.distance && owner.ruleOf(other.link).action !== 'detach',
  );
  const isUnassigned = holder.isUnassigned || !refers;
  const match = { link, holder, refers, isUnassigned, isHeld: holder.isHeld || rule.holdUntil !== undefined };
  if (isAnothers || rule.action === 'detach') return refers ? { ...match, action: 'detach' } : undefined;
  return { ...match, action: isUnassigned ? 'anonymise' : rule.action };
}
