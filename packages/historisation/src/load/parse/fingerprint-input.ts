import { type ColumnReader, isHarmless } from '../../delivery/column-reader.js';
import type { DeliveryExtract } from '../../delivery/delivery.js';
import { valueAsJson } from '../../delivery/field-json.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { HeaderMatch } from './match-header.js';

/** Whether equal text does not make two records alike, or other text does not make them differ. */
export function needsFingerprintInput({ columns }: StoredTable, { transform }: LoadPlan): boolean {
  return (
    transform !== undefined || columns.some(({ check, tracked, retired }) => check || !(tracked || retired))
  );
}

/**
 * The fields that decide what a record states, as one text, and unparsed. The other columns, and those with a check,
 * are read each time, since no fingerprint says that they are sound today.
 */
export class FingerprintInput {
  readonly #extract: DeliveryExtract;
  readonly #places: readonly number[];
  readonly #inspected: readonly ColumnReader[];

  constructor(
    table: StoredTable,
    extract: DeliveryExtract,
    match: HeaderMatch,
    readers: readonly ColumnReader[],
  ) {
    // Erasure has to see a record that comes to refer to somebody else.
    const referring = new Set(table.references.flatMap(({ columns }) => columns));
    const counts = table.columns.map(({ name, tracked }) => tracked || referring.has(name));
    this.#extract = extract;
    this.#places = [
      ...match.columns.filter((_, position) => counts[position]),
      match.deleted,
      match.sequence,
    ].filter((place) => place >= 0);
    this.#inspected = readers.filter(({ column }, position) => column.check || !counts[position]);
  }

  /** There is none where the record has a fault that its gist would not show. */
  of(text: string): string | undefined {
    const fields = this.#extract.fields(text);
    if (fields.length !== this.#extract.header.length) return undefined;
    const harmless = isHarmless(text);
    for (const reader of this.#inspected)
      if (typeof reader.read(fields, harmless) !== 'string') return undefined;
    return this.#places
      .map((place) => {
        const field = fields[place];
        if (harmless && typeof field === 'string') return field;
        return field === undefined ? '\\' : `\\${valueAsJson(field)}`;
      })
      .join('\t');
  }
}
