import { csv } from '@red/connectors';

export const knowing = (...names) => ({ isKnownName: (name) => names.includes(name.toLowerCase()) });

const asInput = (content) => (typeof content === 'string' ? Buffer.from(content) : content);

/** Reads as a load does. Records are split only after the last batch, so earlier batches must have stayed valid. */
export async function extractOf(content, options = {}, expected = undefined) {
  const extract = await csv(asInput(content), options).open(undefined, expected);
  const batches = [];
  for await (const batch of extract.batches) batches.push(batch);
  const records = batches.flatMap(({ bytes, starts, ends }) =>
    starts.map((start, index) => extract.fields(bytes.toString('utf8', start, ends[index]))),
  );
  return { ...extract, batches, records, lines: batches.flatMap(({ lines }) => lines) };
}

export async function rowsOf(content, options = {}) {
  const rows = [];
  for await (const row of csv(asInput(content), options)) rows.push(row);
  return rows;
}

export const failure = (code, text) => ({
  asymmetricMatch: (error) => error.code === code && text.test(error.message),
  toString: () => `${code} ${text}`,
});
