import type { RowState, TrackedRow, Values } from './row-states.js';

/** Columns of a tracked table that say whose its rows are. */
export interface RowLink {
  readonly table: string;
  readonly columns: readonly string[];
  readonly personal: readonly string[];
  /** Columns that were declared not to be personal. */
  readonly kept: readonly string[];
  /** The tracked table that they refer to, and its columns. Unset if it is historised, and for a subject's own key. */
  readonly parent?: { readonly table: string; readonly columns: readonly string[] } | undefined;
  /** How many tables lie between this one and the subjects' table. It is -1 for a subject's own key. */
  readonly distance: number;
}

/** What an erasure does to the rows of a link. */
interface LinkRule {
  readonly action: 'delete' | 'anonymise' | 'detach';
  readonly replace?: Readonly<Record<string, string | null>> | undefined;
  readonly holdUntil?: string | undefined;
}

/** A person whose rows are sought. */
export interface Owner {
  ruleOf(link: RowLink): LinkRule;
}

/** The steps from one on, and before another. */
export interface StepRange {
  readonly from: number;
  readonly until: number;
}

/** A key that the caller knows to be a person's: their own, or that of a historised row of theirs. */
export interface OwnedKey<Person extends Owner> {
  readonly key: Values;
  readonly owner: Person;
  /** What replaces the key where a row stays. */
  readonly pseudonym: Values;
  readonly isSubject: boolean;
  /** When it was the person's. Unset unless another person's row has had it too. */
  readonly ranges?: readonly StepRange[] | undefined;
}

/** Why the value in a link's columns is a person's. */
export interface Holder<Person extends Owner> {
  readonly owner: Person;
  /** Set if the caller gave the value. */
  readonly given?: OwnedKey<Person>;
  /** Otherwise the parent's state that had it. */
  readonly parent?: { readonly row: TrackedRow; readonly state: RowState };
  /** A legal hold keeps the parent. */
  readonly isHeld: boolean;
  /** The parent refers to nobody, and is the person's only because it was so earlier or later. */
  readonly isUnassigned: boolean;
}

/** A state's link that leads to a person. */
export interface Match<Person extends Owner> {
  readonly link: RowLink;
  readonly holder: Holder<Person>;
  /** `detach` if the row is another person's. A row that refers to nobody may be in use, so it is never deleted. */
  readonly action: LinkRule['action'];
  /** False if the link's columns are NULL in this state. */
  readonly refers: boolean;
  readonly isHeld: boolean;
  readonly isUnassigned: boolean;
}

/** A part of a state's time, during which none of its parents changed hands. */
export interface Span<Person extends Owner> {
  readonly state: RowState;
  readonly from: number;
  readonly matches: readonly Match<Person>[];
}

/** A row with the matches of those of its states that have any. */
export interface MatchedRow<Person extends Owner> {
  readonly row: TrackedRow;
  readonly matches: ReadonlyMap<RowState, readonly Match<Person>[]>;
  /** Oldest first. */
  readonly spans: readonly Span<Person>[];
}

/** The states that were written while the row was the person's. */
export function writtenAsOwn<Person extends Owner>({ spans }: MatchedRow<Person>): RowState[] {
  return spans.flatMap(({ state, matches }, index) =>
    spans[index - 1]?.state !== state && owning(matches).length > 0 ? state : [],
  );
}

/** Whether a row has been the person's at some times only. */
export function hasChangedHands<Person extends Owner>({ spans }: MatchedRow<Person>): boolean {
  return new Set(spans.map(({ matches }) => owning(matches).length > 0)).size > 1;
}

/** The matches by which a state is a person's own, the strictest first. */
export function owning<Person extends Owner>(matches: readonly Match<Person>[] = []): Match<Person>[] {
  return ['delete', 'anonymise'].flatMap((action) => matches.filter((match) => match.action === action));
}
