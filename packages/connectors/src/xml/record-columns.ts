import { type Outline, shapedValue } from './outline.js';

/** A column of the records, and how it is taken from the field at `place`. */
export interface RecordColumn {
  readonly name: string;
  readonly place: number;
  /** Unset where the field is the value. */
  readonly read?: ((field: unknown) => unknown) | undefined;
}

/**
 * A column for each field. The attributes of a plain value, as in `<price currency="EUR">`, get columns such as
 * `price.currency`. So `price` is text whether or not any record has an attribute there.
 */
export function recordColumns(record: Outline | undefined): RecordColumn[] {
  const [own, ofAttributes]: [RecordColumn[], RecordColumn[]] = [[], []];
  for (const outline of record?.children ?? []) {
    const { name, place, children, repeats, hasText } = outline;
    if (children.length === 0 && !repeats) own.push({ name, place });
    else if (repeats || !hasText || children.some(({ kind }) => kind === 'element'))
      own.push({ name, place, read: (field) => shapedValue(field, outline) });
    else {
      own.push({
        name,
        place,
        read: (field) => (typeof field === 'string' ? field : member(field, '#text')),
      });
      for (const attribute of children)
        ofAttributes.push({
          name: `${name}.${attribute.name}`,
          place,
          read: (field) => member(field, attribute.key),
        });
    }
  }
  return [...own, ...ofAttributes];
}

function member(field: unknown, key: string): unknown {
  return typeof field === 'object' && field && Object.hasOwn(field, key)
    ? (field as Record<string, unknown>)[key]
    : null;
}
