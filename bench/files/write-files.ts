import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { parquetWriteFile } from 'hyparquet-writer';
import { serial, writeXlsx } from '../../packages/connectors/test/write-xlsx.js';
import { writeZip } from '../../packages/connectors/test/write-zip.js';
import { Extracts } from '../load/extracts.js';
import type { Type } from '../load/layout.js';
import type { Value } from '../load/shapes.js';
import { alignedWidths } from './aligned-widths.js';

const parquetTypes = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  integer: { type: 'INT32' },
  numeric: { type: 'INT64', converted_type: 'DECIMAL', precision: 12, scale: 2 },
  double: { type: 'DOUBLE' },
  uuid: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  json: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: { type: 'INT64', converted_type: 'TIMESTAMP_MICROS' },
} as const;

function inParquet(value: Value | undefined, type: Type): unknown {
  if (type === 'numeric') return BigInt(String(value).replace('.', ''));
  if (type === 'timestamp') return BigInt(Date.parse(String(value))) * 1000n;
  return type === 'date' ? new Date(String(value)) : value;
}

export function writeParquet(extracts: Extracts, filename: string): void {
  const columns = Object.entries(extracts.shape.columns);
  const rows = [...extracts.parts()].flat();
  parquetWriteFile({
    filename,
    rowGroupSize: 25_000,
    columnData: columns.map(([name, type], i) => ({
      name,
      data: rows.map((row) => inParquet(row[i], type)),
    })),
    schema: [
      { name: 'root', num_children: columns.length },
      ...columns.map(([name, type]) => ({
        name,
        repetition_type: 'OPTIONAL' as const,
        ...parquetTypes[type],
      })),
    ],
  });
}

function inSheet(value: Value, type: Type | undefined): Value | { v: number; format: number } {
  if (type === 'date' || type === 'timestamp') return { v: serial(String(value)), format: 22 };
  return type === 'numeric' ? Number(value) : value;
}

function writeXml(extracts: Extracts, path: string): void {
  const names = Object.keys(extracts.shape.columns);
  const escaped = (value: Value | undefined): string =>
    String(value ?? '').replace(/[<&]/g, (each) => `&#${each.charCodeAt(0)};`);
  const record = (row: readonly Value[]): string =>
    `<customer>${names.map((name, i) => `<${name}>${escaped(row[i])}</${name}>`).join('')}</customer>\n`;
  writeFileSync(path, '<customers>\n');
  for (const rows of extracts.parts()) appendFileSync(path, rows.map(record).join(''));
  appendFileSync(path, '</customers>\n');
}

function writeAligned(extracts: Extracts, path: string): void {
  const line = (row: readonly Value[]): string =>
    `${alignedWidths.map((width, i) => String(row[i] ?? '').padEnd(width)).join('')}\n`;
  writeFileSync(path, line(Object.keys(extracts.shape.columns)));
  for (const rows of extracts.parts()) appendFileSync(path, rows.map(line).join(''));
}

/** Writes the load benchmark's table as `${base}.csv` and in the other formats, each with its own types. */
export function writeFiles(base: string, count: number, formats: readonly string[]): void {
  const extracts = new Extracts(count);
  extracts.write(`${base}.csv`);
  if (formats.includes('json') || formats.includes('jsonl')) {
    extracts.writeJsonLines(`${base}.jsonl`);
    writeFileSync(
      `${base}.json`,
      `[${readFileSync(`${base}.jsonl`, 'utf8').trim().replaceAll('\n', ',\n')}]`,
    );
  }
  if (formats.includes('xml')) writeXml(extracts, `${base}.xml`);
  if (formats.includes('txt')) writeAligned(extracts, `${base}.txt`);
  if (formats.includes('zip'))
    writeFileSync(`${base}.zip`, writeZip({ 'customers.csv': readFileSync(`${base}.csv`) }));
  if (formats.includes('parquet')) writeParquet(extracts, `${base}.parquet`);
  if (formats.includes('xlsx')) {
    const { columns } = extracts.shape;
    const types = Object.values(columns);
    const cells = [...extracts.parts()].flat().map((row) => row.map((value, i) => inSheet(value, types[i])));
    writeFileSync(`${base}.xlsx`, writeXlsx({ Customers: [Object.keys(columns), ...cells] }));
  }
}
