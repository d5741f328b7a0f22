import type { ObjectSource } from '@red/core';
import { type Extract, parseJson, type RecordBatch, type ValueFormat, valueAsJson } from '@red/core/internal';
import { chunkBytes } from '../files/file-input.js';
import { textBatch } from '../files/text-batch.js';

/** Gives the objects of a JSON or Parquet entry as text, because the kind of a source is fixed before its entry is chosen. */
export function objectExtract(source: ObjectSource): Omit<Extract, 'checksum'> {
  const header: string[] = [];
  const valueFormat: ValueFormat = {};
  const quotedNames = new Map<string, string>();
  function quoted(name: string): string {
    if (!quotedNames.has(name)) {
      header.push(name);
      quotedNames.set(name, JSON.stringify(name));
    }
    return quotedNames.get(name) as string;
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    let [texts, size, line]: [string[], number, number] = [[], 0, 1];
    for await (const record of source) {
      const text = `{${Object.entries(record).map(([name, value]) => `${quoted(name)}:${valueAsJson(value)}`)}}`;
      texts.push(text);
      size += text.length;
      if (size < chunkBytes) continue;
      yield textBatch(texts, line);
      [texts, size, line] = [[], 0, line + texts.length];
    }
    for (const name of source.header?.() ?? []) quoted(name);
    Object.assign(valueFormat, source.valueFormat);
    if (texts.length > 0) yield textBatch(texts, line);
  }

  const running = batches();
  return {
    header,
    valueFormat,
    dialect: 'objects as json',
    detectsCutRecords: true,
    batches: running,
    fields(text) {
      const record = parseJson(text) as Record<string, unknown>;
      return header.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined));
    },
    close: async () => void (await running.return(undefined)),
  };
}
