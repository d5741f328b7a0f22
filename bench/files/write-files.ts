import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { parquetWriteFile } from 'hyparquet-writer';
import Papa from 'papaparse';
import { serial, writeXlsx } from '../../packages/connectors/test/write-xlsx.js';
import { columns, Extracts } from '../load/extracts.js';

type Type = (typeof columns)[keyof typeof columns];

const names = Object.keys(columns);
const types = Object.values(columns);
const groupRows = 25_000;
const parquetTypes = {
  text: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  integer: { type: 'INT32' },
  numeric: { type: 'INT64', converted_type: 'DECIMAL', precision: 12, scale: 2 },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: { type: 'INT64', converted_type: 'TIMESTAMP_MICROS' },
} as const;

function typed(text: string, type: Type | undefined): string | number | boolean | null {
  if (text === '') return null;
  if (type === 'boolean') return text === 'true';
  return type === 'integer' || type === 'numeric' ? Number(text) : text;
}

function inParquet(text: string, type: Type): unknown {
  if (type === 'numeric') return BigInt(text.replace('.', ''));
  if (type === 'timestamp') return BigInt(Date.parse(text)) * 1000n;
  return type === 'date' ? new Date(text) : typed(text, type);
}

/** Writes the load benchmark's table as `${base}.csv` and in the other formats, each with its own types. */
export function writeFiles(base: string, count: number, formats: readonly string[]): void {
  new Extracts(count).write(`${base}.csv`);
  const rows = Papa.parse<string[]>(readFileSync(`${base}.csv`, 'utf8'), { skipEmptyLines: true }).data.slice(
    1,
  );

  if (formats.includes('json')) {
    for (let start = 0; start < count; start += groupRows) {
      const lines = rows
        .slice(start, start + groupRows)
        .map((row) =>
          JSON.stringify(Object.fromEntries(row.map((text, i) => [names[i], typed(text, types[i])]))),
        );
      appendFileSync(`${base}.jsonl`, `${lines.join('\n')}\n`);
      appendFileSync(`${base}.json`, (start === 0 ? '[' : ',') + lines.join(',\n'));
    }
    appendFileSync(`${base}.json`, ']');
  }
  if (formats.includes('parquet')) {
    parquetWriteFile({
      filename: `${base}.parquet`,
      rowGroupSize: groupRows,
      columnData: types.map((type, i) => ({
        name: names[i] as string,
        data: rows.map((row) => inParquet(row[i] as string, type)),
      })),
      schema: [
        { name: 'root', num_children: names.length },
        ...types.map((type, i) => ({
          name: names[i] as string,
          repetition_type: 'OPTIONAL' as const,
          ...parquetTypes[type],
        })),
      ],
    });
  }
  if (formats.includes('xlsx')) {
    const cells = rows.map((row) =>
      row.map((text, i) =>
        types[i] === 'date' || types[i] === 'timestamp'
          ? { v: serial(text), format: 22 }
          : typed(text, types[i]),
      ),
    );
    writeFileSync(`${base}.xlsx`, writeXlsx({ Customers: [names, ...cells] }));
  }
}
