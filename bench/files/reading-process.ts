import { createReadStream } from 'node:fs';
import { extname } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { alignedWidths } from './aligned-widths.js';

// Arguments: red|bare FILE. Both read every value of every record, and sum two columns to show that they agree.
const [method, path = ''] = process.argv.slice(2);
let [records, visits, cents, memory] = [0, 0, 0, 0];

function take(visit: unknown, balance: unknown): void {
  // The system's own peak would include that of the parent process.
  if (records++ % 2000 === 0) memory = Math.max(memory, process.memoryUsage.rss());
  visits += Number(visit);
  cents += Math.round(Number(balance) * 100);
}
const takeFields = (fields: readonly unknown[]): void => take(fields[7], fields[8]);
const takeObject = (row: unknown): void =>
  take((row as { visits: unknown }).visits, (row as { balance: unknown }).balance);

/** As a first load reads it. Later loads split only the records of CSV and JSON Lines that have changed. */
async function red(): Promise<void> {
  const source = (await import('@red/connectors')).file(path);
  if (!('open' in source)) {
    for await (const row of source) takeObject(row);
    return;
  }
  const { batches, fields } = await source.open(undefined, { isKnownName: (name) => name === 'id' });
  for await (const { bytes, starts, ends } of batches) {
    for (let index = 0; index < starts.length; index++)
      takeFields(fields(bytes.toString('utf8', starts[index], ends[index])));
  }
}

async function bareCsv(text: Readable): Promise<void> {
  const { default: Papa } = await import('papaparse');
  let skip = 1;
  await new Promise((complete, error) => {
    Papa.parse<string[]>(text, {
      skipEmptyLines: true,
      chunk: ({ data }) => {
        for (const fields of data) if (skip-- <= 0) takeFields(fields);
      },
      complete,
      error,
    });
  });
}

const bare: Record<string, () => Promise<void>> = {
  '.csv': () => bareCsv(createReadStream(path, 'utf8')),
  async '.zip'() {
    const { default: yauzl } = await import('yauzl');
    const zip = await yauzl.openPromise(path);
    for await (const entry of zip.eachEntry())
      await bareCsv((await zip.openReadStreamPromise(entry)).setEncoding('utf8'));
  },
  async '.xml'() {
    const { Parser, decode } = await import('saxen');
    let [record, text]: [Record<string, string>, string] = [{}, ''];
    const parser = new Parser()
      .on('openTag', (name) => {
        if (name === 'customer') record = {};
        text = '';
      })
      .on('text', (part) => {
        text += decode(part);
      })
      .on('closeTag', (name) => {
        if (name === 'customer') takeObject(record);
        else record[name] = text;
      });
    for await (const chunk of createReadStream(path, 'utf8')) parser.write(chunk);
    parser.end();
  },
  async '.txt'() {
    const starts = alignedWidths.map((_, column) =>
      alignedWidths.slice(0, column).reduce((sum, width) => sum + width, 0),
    );
    let skip = 1;
    const lines = createInterface({ input: createReadStream(path) }).on('line', (line) => {
      if (skip-- <= 0)
        takeFields(starts.map((start, column) => line.slice(start, starts[column + 1]).trim()));
    });
    await new Promise((resolve) => lines.on('close', resolve));
  },
  async '.jsonl'() {
    const lines = createInterface({ input: createReadStream(path) }).on('line', (line) =>
      takeObject(JSON.parse(line)),
    );
    await new Promise((resolve) => lines.on('close', resolve));
  },
  async '.json'() {
    const { JSONParser } = await import('@streamparser/json');
    const parser = new JSONParser({ paths: ['$.*'], keepStack: false });
    parser.onValue = ({ value }) => takeObject(value);
    for await (const chunk of createReadStream(path)) parser.write(chunk);
  },
  async '.parquet'() {
    const { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } = await import('hyparquet');
    const { compressors } = await import('hyparquet-compressors');
    const file = await asyncBufferFromFile(path);
    const metadata = await parquetMetadataAsync(file);
    for (const group of metadata.row_groups) {
      const range = { rowStart: records, rowEnd: records + Number(group.num_rows) };
      for (const row of await parquetReadObjects({ file, metadata, compressors, ...range })) takeObject(row);
    }
  },
  async '.xlsx'() {
    const { readSheet } = await import('read-excel-file/node');
    for (const fields of (await readSheet(path)).slice(1)) takeFields(fields);
  },
};

// Loading RED's modules is not reading.
if (method === 'red') await import('@red/connectors');
const start = performance.now();
await (method === 'red' ? red : bare[extname(path)])?.();
const seconds = (performance.now() - start) / 1000;
console.log(
  JSON.stringify({
    seconds,
    sums: [records, visits, cents].join(),
    megabytes: memory / 2 ** 20,
  }),
);
