import { createWriteStream, readFileSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import postgres from 'postgres';
import { order } from './orders.js';

// Arguments: red|bare|copy URL FILE. Each writes today's rows of one table to the file, and waits until that is on disk.
const [method, url = '', path = ''] = process.argv.slice(2);
const names = order.columns.map(({ name }) => name);
const query = `select ${names.join(', ')} from psa.orders
  where tdate_to = '9999-12-31 00:00:00+00' and bdate_from <= current_date and bdate_to > current_date`;

async function red(): Promise<() => Promise<unknown>> {
  const [{ connect }, { exportTable }] = await Promise.all([
    import('@red/core'),
    import('@red/historisation'),
  ]);
  const db = await connect(url);
  return () => exportTable(db, order, path);
}

async function bare(): Promise<() => Promise<unknown>> {
  const sql = postgres(url, { max: 1 });
  const [{ default: Papa }, { fileWriter, ParquetWriter }] = await Promise.all([
    import('papaparse'),
    import('hyparquet-writer'),
  ]);
  await sql`select 1`;

  async function text(encode: (rows: postgres.Row[], isFirst: boolean) => string): Promise<void> {
    let isFirst = true;
    const file = await open(path, 'w');
    for await (const rows of sql.unsafe(query).cursor(10_000)) {
      writeFileSync(file.fd, encode(rows, isFirst));
      isFirst = false;
    }
    await file.close();
  }

  async function parquet(): Promise<void> {
    const elements = [
      { type: 'INT64' },
      { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
      { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
      { type: 'INT32' },
      { type: 'INT64', converted_type: 'DECIMAL', precision: 18, scale: 2 },
      { type: 'BOOLEAN' },
      { type: 'INT32', converted_type: 'DATE' },
      { type: 'INT64', converted_type: 'TIMESTAMP_MICROS' },
    ] as const;
    const columns = elements.map((each, at) => ({
      ...each,
      name: names[at] as string,
      repetition_type: 'OPTIONAL' as const,
    }));
    const writer = new ParquetWriter({
      writer: fileWriter(path),
      schema: [{ name: 'root', num_children: names.length }, ...columns],
    });
    const converters: Record<string, (text: string) => unknown> = { id: BigInt, amount: Number };
    for await (const rows of sql.unsafe(query).cursor(50_000)) {
      const columnData = names.map((name) => {
        const convert = converters[name];
        return { name, data: rows.map((row) => (convert ? convert(row[name]) : row[name])) };
      });
      writer.write({ columnData, rowGroupSize: rows.length });
    }
    writer.finish();
  }

  return async () => {
    if (method === 'copy') {
      const copy = await sql.unsafe(`copy (${query}) to stdout (format csv, header)`).readable();
      await pipeline(copy, createWriteStream(path));
    } else if (extname(path) === '.parquet') await parquet();
    else if (extname(path) === '.csv') await text((rows, header) => `${Papa.unparse(rows, { header })}\r\n`);
    else await text((rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
    const file = await open(path);
    await file.sync();
    await file.close();
  };
}

const work = await (method === 'red' ? red() : bare());
const start = performance.now();
await work();
const seconds = (performance.now() - start) / 1000;
// `maxRSS` would include the peak of the parent process.
const kilobytes = Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
process.stdout.write(JSON.stringify({ seconds, megabytes: kilobytes / 1024 }), () => process.exit());
