import type { Layout, Type } from './layout.js';

const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;

export function csvField(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'string' && /[",\n]/.test(value) ? quoted(value) : value;
}

function europeanField(value: unknown, type: Type | undefined): unknown {
  if (typeof value !== 'string') return value;
  if (type === 'numeric') return value.replace('.', ',');
  return type === 'date' ? `${value.slice(8)}.${value.slice(5, 7)}.${value.slice(0, 4)}` : value;
}

/** The header of a file in the layout's dialect, and how to write a row. Both include the line end. */
export function csvText({ columns, dialect }: Layout): { header: string; lineOf(row: unknown[]): string } {
  const [names, types] = [Object.keys(columns), Object.values(columns)];
  if (dialect === 'european') {
    return {
      header: `${names.join(';')}\r\n`,
      lineOf: (row) => `${row.map((value, index) => europeanField(value, types[index])).join(';')}\r\n`,
    };
  }
  const field = dialect ? (value: unknown) => (value === null ? '' : quoted(String(value))) : csvField;
  const lineOf = (row: unknown[]): string => `${row.map(field).join(',')}\n`;
  return { header: lineOf(names), lineOf };
}
