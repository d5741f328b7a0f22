import type { OwnedKey, Owner } from './row-links.js';
import { beganAt, holdsRow, type RowState, type TrackedRow, textOf, valuesOf } from './row-states.js';

/** The keys that are sought in a link, by their text. A key can have been several people's, one after the other. */
export class GivenKeys<Person extends Owner> {
  readonly #byText = new Map<string | undefined, OwnedKey<Person>[]>();

  constructor(keys: readonly OwnedKey<Person>[]) {
    for (const each of keys) {
      const text = textOf(each.key);
      if (!this.#byText.get(text)?.push(each)) this.#byText.set(text, [each]);
    }
  }

  texts(): string[] {
    return [...this.#byText.keys()].filter((text) => text !== undefined);
  }

  at(text: string | undefined, step: number): OwnedKey<Person> | undefined {
    const last = Math.min(step, Number.MAX_VALUE);
    return this.#byText
      .get(text)
      ?.find(({ ranges }) => ranges?.some(({ from, until }) => from <= last && last < until) ?? true);
  }

  /** The steps at which a key changed hands. */
  handovers(text: string): number[] {
    const ranges = this.#byText.get(text)?.flatMap((each) => each.ranges ?? []) ?? [];
    return ranges.flatMap(({ from, until }) => [from, until]);
  }

  /** Parts what the subjects' table has under one key into a row for each person. */
  split(row: TrackedRow, columns: readonly string[]): TrackedRow[] {
    const parts = new Map<unknown, RowState[]>();
    for (const [index, state] of row.states.entries()) {
      const key = this.at(
        textOf(valuesOf(state, columns)),
        holdsRow(state) ? beganAt(row, index) : state.step,
      );
      if (!parts.get(key)?.push(state)) parts.set(key, [state]);
    }
    return [...parts.values()].map((states) => ({ table: row.table, states }));
  }
}
