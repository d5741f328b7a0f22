import type { CsvWriter } from '@red/core/internal';
import type { SubjectExport } from './subject-export.js';

const header = ['table', 'kind', 'record', 'from', 'to', 'known_from', 'known_to', 'column', 'value'];

/** The tables have different columns, so there is a line for each value. `record` numbers the rows. */
export function exportAsCsv(
  { table, keys, tables, tracked, keyDomains }: SubjectExport,
  writer: CsvWriter,
): string {
  const lines: unknown[][] = [header];
  let record = 0;
  function add(name: string, kind: string, row: object, times: readonly unknown[] = []): void {
    record++;
    for (const entry of Object.entries(row))
      lines.push([name, kind, record, times[0], times[1], times[2], times[3], ...entry]);
  }

  for (const key of keys) add(table, 'key', key);
  for (const [name, { versions, statements, rejects, staged }] of Object.entries(tables)) {
    for (const [kind, items] of Object.entries({ version: versions, statement: statements }))
      for (const { row, from, to, knownFrom, knownTo } of items)
        add(name, kind, row, [from, to, knownFrom, knownTo]);
    for (const { fields, businessDate } of rejects) add(name, 'reject', fields, [businessDate]);
    for (const { record } of staged) add(name, 'staged', { record });
  }
  for (const [name, { rows, history }] of Object.entries(tracked)) {
    for (const row of rows) add(name, 'row', row);
    for (const { row, at } of history) add(name, 'history', row, [null, null, null, at]);
  }
  for (const [name, found] of Object.entries(keyDomains))
    for (const { key, uid } of found) add(name, 'domain key', { key: key.join('/'), uid });
  return lines.map((line) => writer.line(line)).join('');
}
