import { nullField } from '@red/core/internal';
import { mentionOf } from '../model/privacy/mentions.js';
import type { FieldFormats } from '../model/table/field-formats.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { parentKeyReader } from '../model/table/row-layout.js';
import { ColumnReader } from './column-reader.js';
import type { Readings } from './realign-fields.js';

/** Finds the keys that a rejected record may hold, so that it can be attributed to a person. */
export class MentionReader {
  /** The positions of the key and the references among a record's fields, in rising order. */
  readonly places: readonly number[];
  readonly #layout: RowLayout;
  readonly #readers: readonly (ColumnReader | undefined)[];

  /** `places` has each stored column's position among the fields. */
  constructor(layout: RowLayout, places: readonly number[], formatAt: FieldFormats) {
    const { columns, key, references } = layout.table;
    const wanted = new Set([...key, ...references.flatMap((reference) => reference.columns)]);
    this.#layout = layout;
    this.places = places
      .filter((place, position) => place >= 0 && wanted.has(columns[position]?.name as string))
      .sort((left, right) => left - right);
    this.#readers = columns.map((column, position) => {
      const role = { inKey: false, place: places[position] ?? -1, expected: false };
      const unchecked = { ...column, check: undefined, codes: undefined };
      return wanted.has(column.name)
        ? new ColumnReader(unchecked, role, formatAt(role.place), () => undefined)
        : undefined;
    });
  }

  /** A row for each way to read the record's fields. It has the key and the references, and NULL for all else. */
  rows({ shifted, joined }: Readings): string[][] {
    return [...shifted, ...joined].map((fields) =>
      this.#readers.map((reader) => {
        const value = reader?.read(fields, false);
        return typeof value === 'string' ? value : nullField;
      }),
    );
  }

  /** The mentions of all keys in these rows, except `key`, under which the reject is stored anyway. */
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
