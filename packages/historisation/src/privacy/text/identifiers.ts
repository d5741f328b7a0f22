import type { OpenTable } from '@red/audit/internal';
import { decodeField, decodeFields, isStorable, parseJson } from '@red/core/internal';
import { type Identifier, isErasedName } from '@red/surrogate-keys/internal';
import { isPseudonym } from '../../model/privacy/pseudonyms.js';
import type { ErasedKey, TableKey } from '../../model/records/privacy-records.js';
import type { RejectRecord } from '../../model/records/records.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { flatFieldsOf } from '../../model/table/nested-names.js';
import { isPersonal } from '../../model/table/personal-columns.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';

/** A key or a personal value of an erased subject. */
export interface PersonalIdentifier extends Identifier {
  /** The column that had this value. If other rows have the value there too, it identifies nobody. */
  readonly place?: { readonly table: StoredTable; readonly column: StoredColumn } | undefined;
  /** The same for a value of a linked table. */
  readonly linked?: { readonly open: OpenTable; readonly column: string } | undefined;
  /** Set if it is the subject's key or a value of their own row. A user of that name is then this person. */
  readonly subject?: TableKey | undefined;
}

export function subjectOf({ erasure, subjectBsk }: ErasedKey): TableKey {
  return { table: erasure.table, bsk: subjectBsk };
}

export function isEmail(text: string): boolean {
  return /\S@\S/.test(text);
}

/**
 * The identifiers in subjects' encoded keys and aliases. A part of a composite key counts together with the other
 * parts, and also alone if no other key has it.
 */
export function identifiersOfKeys(table: StoredTable, names: readonly string[]): PersonalIdentifier[] {
  const columns = table.key.flatMap((name) => table.columns.filter((column) => column.name === name));
  const marked = columns.filter(({ personal }) => personal);
  const nouns = [table.name, ...table.key];
  return names.flatMap((name): PersonalIdentifier[] => {
    const fields = name.split('\t');
    if (isErasedName(name) || columns.some(({ type }, index) => isPseudonym(type, fields[index] ?? '')))
      return [];
    const parts = decodeFields(name);
    if (table.isTracked) {
      const uuids = parts.filter((_, index) => columns[index]?.type === 'uuid' && columns[index].personal);
      return [parts.join('/'), ...uuids].map((text) => ({ text: text as string, nouns, needsNoun: true }));
    }
    return parts.flatMap((text, index) => {
      const column = columns[index];
      if (text === null) return [];
      if (parts.length === 1) return [{ text, nouns }];
      const together = { text, nouns, alongside: parts.toSpliced(index, 1).filter((part) => part !== null) };
      // Only the parts that get a pseudonym can count alone.
      const isOwn = column && (marked.length === 0 || column.personal);
      // The first parts of a key such as (tenant, number) stand for a group, even where it has one member.
      const isAmbiguous = !column?.personal && index < parts.length - 1;
      return isOwn ? [together, { text, nouns, isAmbiguous, place: { table, column } }] : [together];
    });
  });
}

/** The personal values that a subject's row loses. `left` is the scrubbed row, and unset if the row is deleted. */
export function identifiersOfRow(
  table: StoredTable,
  fields: readonly string[],
  left: readonly string[] | undefined,
  subject: TableKey | undefined,
): PersonalIdentifier[] {
  return table.columns.flatMap((column, position) => {
    const field = fields[position] as string;
    if (field === left?.[position] || !canIdentify(table, column)) return [];
    const text =
      table.key.includes(column.name) && isPseudonym(column.type, field) ? null : decodeField(field);
    return text === null ? [] : identifiersOfValue(text, { place: { table, column }, subject });
  });
}

/** The personal values in a subject's reject. None if its number of fields is wrong, since they may be anybody's. */
export function identifiersOfReject(table: StoredTable, reject: RejectRecord): PersonalIdentifier[] {
  if (reject.code === 'FIELD_COUNT') return [];
  const fields = flatFieldsOf(table, reject);
  const header = fields.map(([name]) => name);
  return placesInHeader(table, reject.domain, header).flatMap((place, position) => {
    const [column, value] = [table.columns[position] as StoredColumn, fields[place]?.[1]];
    if (!canIdentify(table, column) || (typeof value === 'string' && !isStorable(value))) return [];
    return column.type === 'text' && typeof value === 'string'
      ? identifiersOfValue(value, { place: { table, column } })
      : identifiersOfText(value);
  });
}

/**
 * For a value that cannot be compared with other rows, as one inside JSON. Plain words, short text and dates do not
 * count.
 */
function identifiersOfText(value: unknown): PersonalIdentifier[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(identifiersOfText);
  const isRare =
    typeof value === 'string' && value.length >= 6 && /\P{L}/u.test(value) && !/^\d{4}-\d\d-\d\d/.test(value);
  return isRare ? identifiersOfValue(value) : [];
}

/**
 * Whether a column's values can identify its row's person. Codes are shared, and a reference is somebody else's key.
 */
function canIdentify({ references }: StoredTable, column: StoredColumn): boolean {
  const refers = references.some(({ columns }) => columns.includes(column.name));
  return isPersonal(column) && !column.codes && !refers && !['boolean', 'geometry'].includes(column.type);
}

/** One word, a number that is too short for a phone's, or a date. */
const ambiguousValue = /^(?:[\p{Lu}\p{Ll}]+|-?\d{1,8}(?:\.\d+)?|\d{4}-\d\d-\d\d)$/u;

export function identifiersOfLinkedValue(
  text: string,
  linked: NonNullable<PersonalIdentifier['linked']>,
  subject: TableKey | false,
): PersonalIdentifier[] {
  const type = linked.open.relation.columns.find(({ name }) => name === linked.column)?.historyType;
  if (type?.startsWith('json')) return identifiersOfJson(text);
  return type === 'bytea' ? [] : identifiersOfValue(text, { linked, subject: subject || undefined });
}

function identifiersOfJson(text: string): PersonalIdentifier[] {
  try {
    return identifiersOfText(parseJson(text));
  } catch {
    // An earlier state may have a value of another type.
    return identifiersOfText(text);
  }
}

/** The identifiers in one personal value. */
function identifiersOfValue(
  text: string,
  origin: Pick<PersonalIdentifier, 'place' | 'linked' | 'subject'> = {},
): PersonalIdentifier[] {
  const { place, subject } = origin;
  if (place?.column.type === 'json') return identifiersOfText(parseJson(text));
  // An initial or an age names nobody.
  if (Buffer.byteLength(text) < 3 || text === 'true' || text === 'false') return [];
  const nouns = place ? [place.column.name] : [];
  // An email address identifies one person, even if other rows have it too. In a URL, its @ is escaped.
  if (isEmail(text))
    return [
      { text, nouns, ...(subject && origin) },
      { text: text.replace('@', '%40'), nouns },
    ];
  // `isUnique` is corrected later, when the value is compared with the rest of its column.
  return [{ text, nouns, ...origin, isAmbiguous: ambiguousValue.test(text), isUnique: true }];
}
