import { allowLateAwait, throwIfCancelled } from '@red/core/internal';
import { type BatchItem, batchEnd } from '../model/batch-end.js';
import type { BulkOptions, KeyProgress } from './bulk-call.js';

const batchesAtOnce = { lookup: 2, write: 1 } as const;
const batchItems = 5_000;

/**
 * Works through items in statements of bounded size, and gives the answers in order. With `stopAfter` the answers
 * may end early.
 */
export async function workInBatches<T extends BatchItem, Answer>(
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
      const end = batchEnd(items, started, batchItems);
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
