import { allowLateAwait, throwIfCancelled } from '@red/core/internal';
import type { BulkOptions, KeyProgress } from './bulk-call.js';

const batchesAtOnce = { lookup: 2, write: 1 } as const;
const batchItems = 5_000;
const batchCharacters = 4_000_000;

/** A key, a UID or a mapping. */
type Item = string | number | readonly [string, number];

function batchEnd(items: readonly Item[], start: number): number {
  const limit = Math.min(items.length, start + batchItems);
  let end = start;
  for (let characters = 0; end < limit && characters < batchCharacters; end++) {
    const item = items[end] as Item;
    if (typeof item !== 'number') characters += (typeof item === 'string' ? item : item[0]).length;
  }
  return end;
}

/**
 * Works through items in statements of bounded size, and gives the answers in order. With `stopAfter` the answers
 * may end early.
 */
export async function workInBatches<T extends Item, Answer>(
  phase: KeyProgress['phase'],
  items: readonly T[],
  work: (batch: T[]) => Promise<Answer[]>,
  { signal, onProgress }: BulkOptions,
  stopAfter?: (answers: Answer[]) => boolean,
): Promise<Answer[]> {
  const all: Answer[] = [];
  const underWay: { end: number; answers: Promise<Answer[]> }[] = [];
  let started = 0;

  for (let done = 0; done < items.length; ) {
    throwIfCancelled(signal);
    while (started < items.length && underWay.length < batchesAtOnce[phase]) {
      const end = batchEnd(items, started);
      // It is never awaited if an earlier batch fails or is the last one needed.
      underWay.push({ end, answers: allowLateAwait(work(items.slice(started, end))) });
      started = end;
    }
    const next = underWay.shift() as (typeof underWay)[number];
    const answers = await next.answers;
    for (const answer of answers) all.push(answer);
    done = next.end;
    onProgress?.({ phase, done, total: items.length });
    if (stopAfter?.(answers)) break;
  }
  return all;
}
