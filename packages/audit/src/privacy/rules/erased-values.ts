import { blankValue, type ColumnRules, outlastsDeletion } from './blank-value.js';
import { type Match, type MatchedRow, type Owner, owning, type RowLink } from './row-links.js';
import { holdsRow, isLive, type RowState, type TrackedRow, type Values, valuesOf } from './row-states.js';

/** What a plan must know of a table. */
export interface TableFacts {
  readonly key: readonly string[];
  /** Without the generated ones. */
  readonly columns: ReadonlyMap<string, ColumnRules>;
  /** The columns that the table's links use, and its audit fields. */
  readonly settled: readonly string[];
  /** The columns that links of other tables refer to. */
  readonly referenced: readonly string[];
}

/** The rows that a person has, and what has been decided about them so far. */
export interface PlanContext<Person extends Owner> {
  readonly tables: ReadonlyMap<string, TableFacts>;
  /** The links that a foreign key enforces. */
  readonly enforced: ReadonlySet<RowLink>;
  /** It must use a salt that is thrown away, so that a pseudonym reveals nothing. */
  digestOf(text: string): string;
  matched(row: TrackedRow): MatchedRow<Person>;
  /** The row that a match refers to, if that is in a tracked table. */
  parentOf(match: Match<Person>): TrackedRow | undefined;
  /** A row under a legal hold leads to the person through this one. So it keeps its key and its references. */
  isPinned(row: TrackedRow): boolean;
  /** Whether no present row is left under its key. */
  isGone(row: TrackedRow): boolean;
}

type Changes = Map<string, string | null>;

/** Decides which values a state has after an erasure. */
export class ErasedValues<Person extends Owner> {
  /** The states whose values are being decided. References can form a circle. */
  readonly #open = new Set<RowState>();
  readonly #whollyOwned = new Map<TrackedRow, boolean>();

  constructor(private readonly plan: PlanContext<Person>) {}

  /** The columns that change, with their new values. */
  of(row: TrackedRow, state: RowState): Changes {
    const matches = this.plan.matched(row).matches.get(state) ?? [];
    if (this.#open.has(state) || owning(matches).some(({ isHeld }) => isHeld)) return new Map();
    this.#open.add(state);
    const references = matches.flatMap((match) => [...this.#reference(row, state, match)]);
    this.#open.delete(state);
    return new Map([...this.#blanks(row, state, owning(matches)), ...references]);
  }

  /** Whether a state can stop referring to the parent of a match. */
  canClear(row: TrackedRow, state: RowState, match: Match<Person>): boolean {
    return this.#clearable(row, state, match, this.#target(state, match)).length > 0;
  }

  #blanks(row: TrackedRow, state: RowState, own: readonly Match<Person>[]): Changes {
    const { key, columns, settled, referenced } = this.plan.tables.get(row.table) as TableFacts;
    const replacements: Changes = new Map();
    for (const { link, holder, action } of own.toReversed()) {
      // A row that was to be deleted, and has to stay, keeps no value of its own. If a constraint objects, the erasure fails.
      const undeclared = [...columns.values()].flatMap((column) =>
        action === 'delete' && !outlastsDeletion(column) ? column.name : [],
      );
      const spared = [...key, ...settled, ...link.kept];
      for (const name of [...undeclared.filter((each) => !spared.includes(each)), ...link.personal])
        if (!replacements.has(name)) replacements.set(name, null);
      for (const [name, text] of Object.entries(holder.owner.ruleOf(link).replace ?? {}))
        replacements.set(name, text);
    }

    const blanks: Changes = new Map();
    const linking = own.flatMap(({ link }) => link.columns);
    const rowText = JSON.stringify([row.table, key.length > 0 ? valuesOf(state, key) : state.address]);
    for (const [name, replacement] of replacements) {
      const column = columns.get(name);
      if (!column || linking.includes(name)) continue;
      if (!key.includes(name) && !referenced.includes(name)) {
        blanks.set(name, blankValue(column, replacement, this.plan.digestOf(rowText)));
        continue;
      }
      // Other rows and states have this value too, so its pseudonym depends on nothing but the value.
      const value = state.values.get(name) ?? null;
      if (value === null || this.plan.isPinned(row) || (key.includes(name) && !this.#isWhollyOwned(row)))
        continue;
      const digest = this.plan.digestOf(JSON.stringify([row.table, name, value]));
      blanks.set(name, blankValue({ ...column, required: true, unique: true }, replacement, digest));
    }
    return blanks;
  }

  #isWhollyOwned(row: TrackedRow): boolean {
    const { matches } = this.plan.matched(row);
    const isOwned =
      this.#whollyOwned.get(row) ??
      row.states.filter(holdsRow).every((state) => owning(matches.get(state)).length > 0);
    this.#whollyOwned.set(row, isOwned);
    return isOwned;
  }

  /** The new values of a link's columns: NULL where the parent goes and that is possible, else what the parent gets. */
  #reference(row: TrackedRow, state: RowState, match: Match<Person>): Changes {
    const { link, holder, refers, isHeld, action } = match;
    if (!refers || isHeld || (action !== 'detach' && this.plan.isPinned(row))) return new Map();
    const target = this.#target(state, match);
    const parent = this.plan.parentOf(match);
    const loses =
      holder.given?.isSubject ||
      (parent && (this.#isSubject(parent) || (isLive(state) && this.plan.isGone(parent))));
    const cleared =
      loses && !this.#marksHandover(row, state, match) ? this.#clearable(row, state, match, target) : [];
    const next = link.columns.map(
      (name, index) => [name, cleared.includes(name) ? null : (target[index] ?? null)] as const,
    );
    return new Map(next.filter(([name, value]) => value !== state.values.get(name)));
  }

  /** With NULL for a link, the past states of a row that has gone to another person would count as theirs. */
  #marksHandover(row: TrackedRow, state: RowState, { link, action }: Match<Person>): boolean {
    if (isLive(state) || action === 'detach' || !link.parent) return false;
    const { columns } = this.plan.tables.get(row.table) as TableFacts;
    const fits = link.columns.every((name) => {
      const column = columns.get(name);
      return column?.category === 'S' || (this.plan.enforced.has(link) && column?.base !== 'int2');
    });
    return fits && !this.#isWhollyOwned(row);
  }

  /** What the values that a match refers to become. */
  #target(state: RowState, match: Match<Person>): Values {
    const { link, holder } = match;
    const present = valuesOf(state, link.columns);
    const parent = this.plan.parentOf(match);
    if (holder.given)
      return parent && this.plan.enforced.has(link) && this.#keepsKey(parent)
        ? present
        : holder.given.pseudonym;
    if (!holder.parent || !link.parent) return present;
    const changes = this.of(holder.parent.row, holder.parent.state);
    return link.parent.columns.map((name, index) =>
      changes.has(name) ? (changes.get(name) ?? null) : (present[index] ?? null),
    );
  }

  #lastMatches(row: TrackedRow): readonly Match<Person>[] {
    return this.plan.matched(row).matches.get(row.states.at(-1) as RowState) ?? [];
  }

  #isSubject(row: TrackedRow): boolean {
    return this.#lastMatches(row).some(({ link }) => link.distance < 0);
  }

  #keepsKey(row: TrackedRow): boolean {
    return this.plan.isPinned(row) || owning(this.#lastMatches(row)).some(({ isHeld }) => isHeld);
  }

  /** Of a composite reference, only the parts that tell the parent apart are cleared, so that a tenant stays. */
  #clearable(row: TrackedRow, state: RowState, { link }: Match<Person>, target: Values): string[] {
    const { columns } = this.plan.tables.get(row.table) as TableFacts;
    const changing = link.columns.filter((name, index) => target[index] !== state.values.get(name));
    const telling = changing.length > 0 ? changing : link.columns.slice(-1);
    return telling.filter((name) => columns.get(name)?.required === false);
  }
}
