import { type FileRange, parseJson, TemporaryFile } from '@red/core/internal';
import { exactJson } from '../../output/exact-json.js';

/** So many items are sorted in memory. A longer list is merged from such runs, which wait in a temporary file. */
const runLength = 10_000;
const blockLength = 100;

type Compare<Item> = (left: Item, right: Item) => number;

/** The first `limit` items in order, in bounded memory. Ties keep their order. The items must survive as JSON. */
export async function* sortInFiles<Item>(
  items: AsyncIterable<Item>,
  compare: Compare<Item>,
  limit: number = Number.POSITIVE_INFINITY,
): AsyncGenerator<Item> {
  const file = new TemporaryFile(
    (folder) =>
      `The rows to sort could not be kept in ${folder}. Make room there, set TMPDIR, or pass --limit.`,
  );
  function* readRun(blocks: readonly FileRange[]): Generator<Item> {
    for (const block of blocks) yield* parseJson(file.read(block).toString()) as Item[];
  }

  try {
    const runs: Iterator<Item>[] = [];
    let held: Item[] = [];
    for await (const item of items) {
      if (held.push(item) < runLength) continue;
      held = held.sort(compare).slice(0, limit);
      if (held.length < runLength / 2) continue;
      const blocks: FileRange[] = [];
      for (let start = 0; start < held.length; start += blockLength)
        blocks.push(file.append(Buffer.from(exactJson(held.slice(start, start + blockLength)))));
      runs.push(readRun(blocks));
      held = [];
    }
    const merged = mergeAll([...runs, held.sort(compare).values()], compare);
    for (let left = limit, next = merged.next(); left > 0 && !next.done; left--, next = merged.next())
      yield next.value;
  } finally {
    file.close();
  }
}

function mergeAll<Item>(runs: readonly Iterator<Item>[], compare: Compare<Item>): Iterator<Item> {
  if (runs.length === 1) return runs[0] as Iterator<Item>;
  const half = runs.length >> 1;
  return merge(mergeAll(runs.slice(0, half), compare), mergeAll(runs.slice(half), compare), compare);
}

function* merge<Item>(
  earlier: Iterator<Item>,
  later: Iterator<Item>,
  compare: Compare<Item>,
): Generator<Item> {
  let [left, right] = [earlier.next(), later.next()];
  while (!left.done || !right.done) {
    const takesLeft = right.done || (!left.done && compare(left.value, right.value) <= 0);
    yield (takesLeft ? left : right).value;
    if (takesLeft) left = earlier.next();
    else right = later.next();
  }
}
