import { nullField, type Spelling } from '@red/core';
import type { RowLayout } from '../definition/row-layout.js';
import { mentionOf } from '../erasure/subject-links.js';
import { parentKeyReader } from '../references/link-rows.js';
import { ColumnReader } from './column-reader.js';

/** Beyond this a record is no longer one row with stray delimiters. */
const widestShift = 32;

/** Finds the keys that a rejected record may hold, so that it can be attributed to a person. */
export class MentionReader {
  readonly #layout: RowLayout;
  readonly #readers: readonly (ColumnReader | undefined)[];
  /** How many fields at the start of a record are parts of its key. Nothing before them can make them slip. */
  readonly #anchored: number;

  /** `places` has each stored column's position among the fields. A transform may have `reordered` them. */
  constructor(layout: RowLayout, places: readonly number[], spelling: Spelling, reordered: boolean) {
    const { columns, key, references } = layout.table;
    const wanted = new Set([...key, ...references.flatMap((reference) => reference.columns)]);
    this.#layout = layout;
    const keyPlaces = layout.keyPositions.map((position) => places[position]);
    let anchored = 0;
    while (!reordered && keyPlaces.includes(anchored)) anchored++;
    this.#anchored = anchored;
    this.#readers = columns.map((column, position) => {
      const role = { inKey: false, place: places[position] ?? -1, expected: false };
      const unchecked = { ...column, check: undefined, codes: undefined };
      return wanted.has(column.name)
        ? new ColumnReader(unchecked, role, spelling, () => undefined)
        : undefined;
    });
  }

  /**
   * The record's key and references as a row; all else, and whatever cannot be read, is NULL. In a ragged record
   * they may have slipped by up to `surplus` places, so further rows follow, one for each.
   */
  rows(fields: readonly unknown[], surplus: number): string[][] {
    return Array.from({ length: Math.min(Math.abs(surplus), widestShift) + 1 }, (_, shift) => {
      const shifted = surplus > 0 ? fields.slice(shift) : [...new Array(shift), ...fields];
      shifted.splice(0, this.#anchored, ...fields.slice(0, this.#anchored));
      return this.#readers.map((reader) => {
        const value = reader?.read(shifted, false);
        return typeof value === 'string' ? value : nullField;
      });
    });
  }

  /** `key` is the one under which the reject is stored anyway. */
  mentions(rows: readonly (readonly string[])[], key: string | undefined): string[] {
    const layout = this.#layout;
    const { name, references } = layout.table;
    const links = [{ name, table: name, columns: layout.table.key }, ...references];
    const mentions = links.flatMap((link, index) =>
      rows
        .map(parentKeyReader(layout, link))
        .flatMap((found) =>
          found === undefined || (index === 0 && found === key) ? [] : mentionOf(link.table, found),
        ),
    );
    return [...new Set(mentions)];
  }
}
