import { type ByteRanges, FingerprintBuffer } from './fingerprint.js';

// The build makes a file of its own from this one, which a worker thread runs.

export interface HashTask extends ByteRanges {
  readonly seed: number;
}

/** Gives an entry for each range. */
export default async function hashRanges(task: HashTask): Promise<Int32Array> {
  const count = task.starts.length;
  return (await FingerprintBuffer.create(task.seed, count)).hash(task, 0, count).words;
}
