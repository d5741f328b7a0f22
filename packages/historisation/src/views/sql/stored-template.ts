import type { FieldTemplate, RecordTemplate } from '../../model/records/record-template.js';

/** A run's template as CTL holds it, made ready for `format()` and `to_char()`. The lists go by column. */
export interface StoredTemplate {
  /** For example `%1$s;%3$s`, where the numbers count the stored columns. */
  readonly format: string;
  readonly delimiter: string;
  readonly nulls: readonly (string | null)[];
  readonly quoted: readonly boolean[];
  /** The text for true, or the pattern of a timestamp. */
  readonly patterns: readonly (string | null)[];
  readonly falses: readonly (string | null)[];
}

export function storedTemplate({ fields, end, delimiter }: RecordTemplate): StoredTemplate {
  const byColumn: (FieldTemplate | undefined)[] = [];
  for (const field of fields) byColumn[field.column] = field;
  const literal = (text: string): string => text.replaceAll('%', '%%');
  return {
    format: fields.map(({ before, column }) => `${literal(before)}%${column + 1}$s`).join('') + literal(end),
    delimiter,
    nulls: Array.from(byColumn, (field) => field?.null ?? null),
    quoted: Array.from(byColumn, (field) => field?.quoted ?? false),
    patterns: Array.from(byColumn, (field) => field?.boolean?.true ?? timestampPattern(field?.timestamp)),
    falses: Array.from(byColumn, (field) => field?.boolean?.false ?? null),
  };
}

function timestampPattern(style: FieldTemplate['timestamp']): string | null {
  if (!style) return null;
  const literal = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
  // Postgres keeps six decimals.
  const kept = Math.min(style.decimals, 6);
  const rest = '0'.repeat(style.decimals - kept) + style.zone;
  return `YYYY-MM-DD${literal(style.separator)}HH24:MI:SS${kept > 0 ? `.FF${kept}` : ''}${literal(rest)}`;
}
