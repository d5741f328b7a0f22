import type { Holder, Match, MatchedRow, Owner, RowLink, Span } from './row-links.js';
import {
  beganAt,
  endsRow,
  holdsRow,
  isLive,
  type RowState,
  type TrackedRow,
  textOf,
  valuesOf,
} from './row-states.js';

/** Who held the values of links' columns, and when. */
export interface Holders<Person extends Owner> {
  /** Undefined if it was none of the people sought. */
  at(link: RowLink, value: string, step: number): Holder<Person> | undefined;
  /** The steps at which that changed. */
  handovers(link: RowLink, value: string): readonly number[];
}

/** A span, with the step at which its parents are looked up. */
interface Moment {
  readonly state: RowState;
  readonly from: number;
  readonly step: number;
}

/** What a link says about a state. */
interface Reading<Person extends Owner> {
  readonly link: RowLink;
  readonly refers: boolean;
  readonly holder: Holder<Person> | undefined;
}

/**
 * Decides whose each state of a row is.
 * - A past state belongs to whoever held its parent when it was written. A present row goes with its present parent.
 * - While a link is NULL, the row stays with its last owner. Before it has one, it belongs to its first: a cart is
 *   filled by a guest and then gets a customer.
 * - The link that is nearest to the subjects' table decides. Bob's comment on Ann's claim is Bob's.
 */
export function matchRow<Person extends Owner>(
  row: TrackedRow,
  links: readonly RowLink[],
  holders: Holders<Person>,
): MatchedRow<Person> {
  const spans: Span<Person>[] = [];
  for (const life of livesOf(row, links, holders)) {
    const byLink = links.map((link) => readLink(life, link, holders));
    for (const [index, { state, from }] of life.entries()) {
      const readings = byLink.flatMap((each) => each[index] ?? []);
      spans.push({ state, from, matches: readings.flatMap((reading) => matchOf(reading, readings) ?? []) });
    }
  }
  const deciding = spans.filter(
    ({ state }, index) => spans[isLive(state) ? index + 1 : index - 1]?.state !== state,
  );
  const found = deciding.filter(({ matches }) => matches.length > 0);
  return { row, spans, matches: new Map(found.map(({ state, matches }) => [state, matches])) };
}

/** A row's spans, in one list for each time that its key was used. */
function livesOf<Person extends Owner>(
  row: TrackedRow,
  links: readonly RowLink[],
  holders: Holders<Person>,
): Moment[][] {
  const lives: Moment[][] = [[]];
  for (const [index, state] of row.states.entries()) {
    if (!holdsRow(state)) continue;
    const began = beganAt(row, index);
    const handovers = links.flatMap((link) => {
      const value = textOf(valuesOf(state, link.columns));
      return value === undefined ? [] : holders.handovers(link, value);
    });
    const during = handovers.filter((step) => began < step && step < state.step);
    const starts = [began, ...new Set(during.sort((left, right) => left - right))];
    for (const from of starts)
      lives.at(-1)?.push({ state, from, step: isLive(state) && from === starts.at(-1) ? state.step : from });
    if (endsRow(state)) lives.push([]);
  }
  return lives;
}

/** One reading for each span, or none if the link is NULL in all. */
function readLink<Person extends Owner>(
  life: readonly Moment[],
  link: RowLink,
  holders: Holders<Person>,
): Reading<Person>[] {
  const direct = life.map(({ state, step }): Reading<Person> | undefined => {
    const value = textOf(valuesOf(state, link.columns));
    return value === undefined ? undefined : { link, refers: true, holder: holders.at(link, value, step) };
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
