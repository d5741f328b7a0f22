import { parseJson } from '@red/core/internal';

/** The record of a source that another was made from: by a transform that gave several, or as an item of its list. */
export interface RecordOrigin {
  /** That record's line. */
  readonly line: number;
  /** The position among the records that were made from it, from 0. */
  readonly index: number;
}

/** A reject has no column for its origin, so that is stored among its fields. */
const originField = '#from';

/** `fields` is a JSON object. */
export function fieldsWithOrigin(fields: string, origin: RecordOrigin): string {
  return `${fields.slice(0, -1)}${fields === '{}' ? '' : ','}"${originField}":${JSON.stringify(origin)}}`;
}

export function splitOrigin(stored: string): {
  fields: Record<string, unknown>;
  origin: RecordOrigin | undefined;
} {
  const all = parseJson(stored) as Record<string, unknown>;
  const { [originField]: origin, ...fields } = all;
  return typeof (origin as RecordOrigin | undefined)?.index === 'number'
    ? { fields, origin: origin as RecordOrigin }
    : { fields: all, origin: undefined };
}
