import { decodeField, decodeFields, isStorable, parseJson } from '@red/core/internal';
import { type Identifier, isErasedName } from '@red/surrogate-keys/internal';
import { isPseudonym } from '../../model/privacy/pseudonyms.js';
import type { RejectRecord } from '../../model/records/records.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { isPersonal } from '../../model/table/personal-columns.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';

/** A key or a personal value of an erased subject. */
export interface PersonalIdentifier extends Identifier {
  /** Where it was stored as it is. If other rows have it there too, it names nobody in particular. */
  readonly place?: { readonly table: StoredTable; readonly column: StoredColumn } | undefined;
}

/** Of subjects' encoded keys and aliases. A part of a composite key names one with the others, or if no other key has it. */
export function identifiersOfKeys(table: StoredTable, names: readonly string[]): PersonalIdentifier[] {
  const columns = table.key.map(
    (name) => table.columns.find((column) => column.name === name) as StoredColumn,
  );
  const marked = columns.filter(({ personal }) => personal);
  const nouns = [table.name, ...table.key];
  return names.flatMap((name): PersonalIdentifier[] => {
    const fields = name.split('\t');
    if (isErasedName(name) || columns.some(({ type }, index) => isPseudonym(type, fields[index] ?? '')))
      return [];
    const parts = decodeFields(name);
    return parts.flatMap((text, index) => {
      const column = columns[index];
      if (text === null) return [];
      if (parts.length === 1) return [{ text, nouns }];
      const together = { text, nouns, alongside: parts.toSpliced(index, 1).filter((part) => part !== null) };
      // The parts that get a pseudonym.
      const isOwn = column && (marked.length === 0 || column.personal);
      // The first parts of a key such as (tenant, number) stand for a group, even where it has one member.
      const isAmbiguous = !column?.personal && index < parts.length - 1;
      return isOwn ? [together, { text, nouns, isAmbiguous, place: { table, column } }] : [together];
    });
  });
}

/** The personal values that a subject's row loses. `left` is unset where all of it goes. */
export function identifiersOfRow(
  table: StoredTable,
  fields: readonly string[],
  left: readonly string[] | undefined,
): PersonalIdentifier[] {
  return table.columns.flatMap((column, position) => {
    const field = fields[position] as string;
    if (field === left?.[position] || !isTelling(table, column)) return [];
    const text =
      table.key.includes(column.name) && isPseudonym(column.type, field) ? null : decodeField(field);
    return text === null ? [] : identifiersOfValue(text, { table, column });
  });
}

/** The fields of a ragged record may be anybody's. */
export function identifiersOfReject(table: StoredTable, reject: RejectRecord): PersonalIdentifier[] {
  if (reject.code === 'FIELD_COUNT') return [];
  const fields = Object.entries(parseJson(reject.fields) as object);
  const header = fields.map(([name]) => name);
  return placesInHeader(table, reject.domain, header).flatMap((place, position) => {
    const [column, value] = [table.columns[position] as StoredColumn, fields[place]?.[1]];
    if (typeof value !== 'string' || !isStorable(value) || !isTelling(table, column)) return [];
    return column.type === 'text' ? identifiersOfValue(value, { table, column }) : identifiersOfText(value);
  });
}

/** Where no column can be asked who else has a value, it counts only if it is more than one plain word or figure. */
function identifiersOfText(value: unknown): PersonalIdentifier[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(identifiersOfText);
  const isRare =
    typeof value === 'string' && value.length >= 6 && /\P{L}/u.test(value) && !/^\d{4}-\d\d-\d\d/.test(value);
  return isRare ? identifiersOfValue(value) : [];
}

/** Codes are shared words, and a reference holds somebody else's key. */
function isTelling({ references }: StoredTable, column: StoredColumn): boolean {
  const refers = references.some(({ columns }) => columns.includes(column.name));
  return (
    isPersonal(column) && !column.codes && !refers && column.type !== 'boolean' && column.type !== 'geometry'
  );
}

/** One word, a number that is too short for a phone's, or a date. */
const ambiguousValue = /^(?:[\p{Lu}\p{Ll}]+|-?\d{1,8}(?:\.\d+)?|\d{4}-\d\d-\d\d)$/u;

/** Of a personal value. `place` is unset for one of a linked table. */
export function identifiersOfValue(text: string, place?: PersonalIdentifier['place']): PersonalIdentifier[] {
  if (place?.column.type === 'json') return identifiersOfText(parseJson(text));
  // An initial or an age names nobody.
  if (Buffer.byteLength(text) < 3 || text === 'true' || text === 'false') return [];
  const nouns = place ? [place.column.name] : [];
  // An email address names one person, whoever else's row has it. A URL spells it in its own way.
  if (/\S@\S/.test(text)) return [text, text.replace('@', '%40')].map((form) => ({ text: form, nouns }));
  // It counts as unique until its column has been looked at.
  return [{ text, nouns, place, isAmbiguous: ambiguousValue.test(text), isUnique: true }];
}
