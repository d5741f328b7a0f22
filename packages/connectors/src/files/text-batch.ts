import type { RecordBatch } from '@red/core/internal';

/** A batch of records that a reader has written itself. They are numbered from `firstLine`. */
export function textBatch(texts: readonly string[], firstLine: number): RecordBatch {
  const all = texts.join('');
  const bytes = Buffer.from(all);
  const isAscii = bytes.length === all.length;
  const [starts, ends, lines]: [number[], number[], number[]] = [[], [], []];
  let size = 0;
  for (const text of texts) {
    lines.push(firstLine + starts.length);
    starts.push(size);
    size += isAscii ? text.length : Buffer.byteLength(text);
    ends.push(size);
  }
  return { bytes, starts, ends, lines };
}
