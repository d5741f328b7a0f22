/** What a table demands of the values in a column. */
export interface ColumnRules {
  readonly name: string;
  /** The type's `pg_type.typcategory`. `base` is the type's name or, for a domain, that of its base type. */
  readonly category: string;
  readonly base: string;
  readonly required: boolean;
  readonly unique: boolean;
  /** It is a part of the primary key. */
  readonly isKey: boolean;
  readonly maxLength: number | null;
  /** In `columnRules` it is SQL. A plan needs its result. */
  readonly defaultValue: string | null;
  /** It is GENERATED ALWAYS AS IDENTITY, so no update can give it a value. */
  readonly isFixed: boolean;
  /** It is a part of a foreign key. */
  readonly isReference: boolean;
  /** A check, a foreign key, a domain or a partition may refuse a blank value. */
  readonly isConstrained: boolean;
}

/**
 * Chooses what a personal column gets: its declared replacement or NULL, if the table allows that. A unique column gets
 * a pseudonym from `digest`. A NOT NULL column gets its default, or a pseudonym if it has none.
 */
export function blankValue(column: ColumnRules, replacement: string | null, digest: string): string | null {
  const { required, unique, defaultValue } = column;
  if (replacement === null ? !required : !unique) return replacement;
  if (!unique && defaultValue !== null) return defaultValue;
  return pseudonym(column, digest, replacement) ?? replacement;
}

/** Whether a column keeps its value in a row that was to be deleted: a generated number, or a parent that the row needs. */
export function outlastsDeletion({ isFixed, isReference, required }: ColumnRules): boolean {
  return isFixed || (isReference && required);
}

/** A text pseudonym ends in the replacement, so that a check such as `like '%@%'` still passes. */
function pseudonym(
  { category, base, unique, maxLength }: ColumnRules,
  digest: string,
  replacement: string | null,
): string | undefined {
  const number = Number.parseInt(digest.slice(0, 7), 16);
  if (category === 'S') {
    const ending = replacement === null ? '' : `-${replacement}`;
    const room = (maxLength ?? Number.POSITIVE_INFINITY) - ending.length;
    if (room >= 39) return `erased-${digest.slice(0, 32)}${ending}`;
    return room >= 12 ? digest.slice(0, room) + ending : digest.slice(0, maxLength as number);
  }
  if (base === 'uuid') return `e7a5ed00${digest.slice(0, 24)}`;
  if (base === 'bytea') return `\\x${digest}`;
  if (unique && base === 'int2') return undefined;
  if (category === 'N') return unique ? String(-(2 ** 30) - number) : '0';
  if (category === 'D') {
    const day = new Date(Date.parse('0200-01-01') + (number % 290_000) * 86_400_000);
    return `${day.toISOString().slice(0, 10)} 00:00:00`;
  }
  if (category === 'B') return 'false';
  return category === 'A' || base.startsWith('json') ? '{}' : undefined;
}
