import { type ByteBlock, type FieldFinder, FoundFields, fieldKinds, indexOfByte } from '@red/core/internal';

// A record is kept as its fields with bars between them, such as `7|Ann||{"city":"Ulm"}`. A JSON array takes twice as long
// to write and read. An empty field is null, and one that is nested or could be misread is JSON.

const separator = '|';
const separatorByte = separator.charCodeAt(0);
/** Stands for a field that a partial record leaves out. */
const leftOut = '?';

/** True for `"`, `[`, `{` and `?`. */
const beginsNoText = (code: number): boolean =>
  code === 0x22 || code === 0x5b || code === 0x7b || code === 0x3f;

export function recordText(fields: readonly unknown[], isPartial: boolean): string {
  const parts = new Array<string>(fields.length);
  for (let place = 0; place < fields.length; place++) {
    const field = fields[place];
    if (typeof field === 'string' && !beginsNoText(field.charCodeAt(0)) && !field.includes(separator))
      parts[place] = field;
    else if (field === undefined || field === null)
      parts[place] = field === undefined && isPartial ? leftOut : '';
    else parts[place] = JSON.stringify(field).replaceAll(separator, '\\u007c');
  }
  return isPartial && parts.length === 0 ? leftOut : parts.join(separator);
}

/** The first `width` fields. One that the record leaves out is `missing`. */
export function recordFields(text: string, width: number, missing: null | undefined): unknown[] {
  const fields = new Array<unknown>(width);
  for (let place = 0, start = 0; place < width; place++) {
    if (start > text.length) {
      fields[place] = missing;
      continue;
    }
    const found = text.indexOf(separator, start);
    const end = found < 0 ? text.length : found;
    const part = text.slice(start, end);
    if (start === end) fields[place] = null;
    else if (!beginsNoText(text.charCodeAt(start))) fields[place] = part;
    else fields[place] = part === leftOut ? missing : JSON.parse(part);
    start = end + 1;
  }
  return fields;
}

/** Finds the fields of a whole record that has only plain text. */
export function recordFinder(width: number): FieldFinder {
  const found = new FoundFields(width);
  function find({ bytes, view }: ByteBlock, recordStart: number, end: number): boolean {
    for (let place = 0, start = recordStart; place < width; place++) {
      const at = start < end ? indexOfByte(view, separatorByte, start, end) : start;
      if (at > start && beginsNoText(bytes[start] as number)) return false;
      found.set(place, at > start ? fieldKinds.bare : fieldKinds.null, start, at);
      start = Math.min(at + 1, end);
    }
    return true;
  }
  return { found, find };
}
