import { type ColumnReader, isPlainText } from '../../delivery/column-reader.js';
import type { DeliveryExtract } from '../../delivery/delivery.js';
import { valueAsJson } from '../../delivery/field-json.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { HeaderMatch } from '../plan/match-header.js';

/** True when the raw line cannot serve as a fingerprint: the table has a check, a transform or an untracked column. */
export function needsFingerprintInput({ columns }: StoredTable, { transform }: LoadPlan): boolean {
  return (
    transform !== undefined || columns.some(({ check, tracked, retired }) => check || !(tracked || retired))
  );
}

/**
 * Joins the tracked fields of a record, unparsed, into the text that its fingerprint is taken of. Untracked columns and
 * columns with a check are parsed each time, since an equal fingerprint does not show that they are valid today.
 */
export class FingerprintInput {
  readonly #extract: DeliveryExtract;
  readonly #places: readonly number[];
  readonly #alwaysParsed: readonly ColumnReader[];

  constructor(
    table: StoredTable,
    extract: DeliveryExtract,
    match: HeaderMatch,
    readers: readonly ColumnReader[],
  ) {
    // Erasure has to see a record that comes to refer to somebody else.
    const referring = new Set(table.references.flatMap(({ columns }) => columns));
    const isIncluded = table.columns.map(({ name, tracked }) => tracked || referring.has(name));
    this.#extract = extract;
    this.#places = [
      ...match.columns.filter((_, position) => isIncluded[position]),
      match.deleted,
      match.sequence,
    ].filter((place) => place >= 0);
    this.#alwaysParsed = readers.filter(({ column }, position) => column.check || !isIncluded[position]);
  }

  /** Gives nothing for a record with a problem that the tracked fields would not show. */
  of(text: string): string | undefined {
    const fields = this.#extract.fields(text);
    if (fields.length !== this.#extract.header.length) return undefined;
    const isPlain = isPlainText(text);
    for (const reader of this.#alwaysParsed)
      if (typeof reader.read(fields, isPlain) !== 'string') return undefined;
    return this.#places
      .map((place) => {
        const field = fields[place];
        if (isPlain && typeof field === 'string') return field;
        return field === undefined ? '\\' : `\\${valueAsJson(field)}`;
      })
      .join('\t');
  }
}
