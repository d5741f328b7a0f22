// A list of stored texts as one string, in the text format of COPY: tabs between fields and \N for NULL. Rows and
// composite keys are kept in this form, because it is unambiguous and goes to and from Postgres as it is.

const escapes: Readonly<Record<string, string>> = {
  '\\': '\\\\',
  '\b': '\\b',
  '\f': '\\f',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\v': '\\v',
};
const unescapes = Object.fromEntries(Object.entries(escapes).map(([raw, escaped]) => [escaped, raw]));
const special = /[\\\b\f\n\r\t\v]/;
const everySpecial = new RegExp(special, 'g');

export const nullField = '\\N';

export function encodeField(value: string | null): string {
  if (value === null) return nullField;
  return special.test(value) ? value.replace(everySpecial, (raw) => escapes[raw] as string) : value;
}

export function decodeField(field: string): string | null {
  if (!field.includes('\\')) return field;
  return field === nullField ? null : field.replace(/\\./g, (escaped) => unescapes[escaped] as string);
}

/** Joins stored texts into one line in COPY's text format, as `copyIn` and composite keys need it. */
export function encodeFields(values: readonly (string | null)[]): string {
  return values.map(encodeField).join('\t');
}

export function decodeFields(line: string): (string | null)[] {
  const fields = line.split('\t');
  return line.includes('\\') ? fields.map(decodeField) : fields;
}
