import { checkInput, throwIfCancelled } from '@red/core';
import { z } from 'zod';

export interface KeyProgress {
  readonly phase: 'lookup' | 'write';
  /** Items of this phase. */
  readonly done: number;
  readonly total: number;
}

export interface BulkOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: KeyProgress) => void) | undefined;
}

const optionsSchema = z.strictObject({
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: z.custom((value) => typeof value === 'function', 'expected a function').optional(),
});

export function checkBulkOptions(options: BulkOptions): void {
  checkInput(optionsSchema, options, 'The options');
  throwIfCancelled(options.signal);
}

const batchesAtOnce = { lookup: 2, write: 1 } as const;
const batchItems = 5_000;
const batchCharacters = 4_000_000;

/** A key, a UID or a mapping. */
type Item = string | number | readonly [string, number];

function batchEnd(items: readonly Item[], start: number): number {
  const most = Math.min(items.length, start + batchItems);
  let end = start;
  for (let characters = 0; end < most && characters < batchCharacters; end++) {
    const item = items[end] as Item;
    if (typeof item !== 'number') characters += (typeof item === 'string' ? item : item[0]).length;
  }
  return end;
}

/**
 * Works through items in statements of bounded size, and gives the answers in order. With `stopAfter` the answers
 * may end early.
 */
export async function inBatches<T extends Item, Answer>(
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
      const answers = work(items.slice(started, end));
      // It is never awaited if an earlier batch fails or is the last one needed.
      answers.catch(() => {});
      underWay.push({ end, answers });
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
