import { type Database, RedError, transact } from '@red/core';

const slowAfterMilliseconds = 200;

interface Batch<Item, Answer> {
  readonly items: Item[];
  readonly answers: Promise<Answer[]>;
  /** Undefined if the batch is slow or has failed. */
  readonly quickAnswers: Promise<Answer[] | undefined>;
  settled: boolean;
}

/**
 * Turns a bulk operation into a function of one item. Calls that are made in the same tick, or while the previous
 * batch is running, share one batch. So any number of calls needs only one connection.
 */
export function coalesce<Item, Answer>(
  db: Database,
  run: (items: Item[]) => Promise<Answer[]>,
): (item: Item) => Promise<Answer> {
  let gathering: Batch<Item, Answer> | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  function gather(): Batch<Item, Answer> {
    const items: Item[] = [];
    const answers = previous
      .then(() => new Promise((proceed) => process.nextTick(proceed)))
      .then(() => {
        gathering = undefined;
        return run(items);
      });
    const quickAnswers = new Promise<Answer[] | undefined>((resolve) => {
      const timer = setTimeout(resolve, slowAfterMilliseconds, undefined);
      const settle = (result?: Answer[]): void => {
        batch.settled = true;
        clearTimeout(timer);
        resolve(result);
      };
      previous = answers.then(settle, () => settle());
    });
    const batch: Batch<Item, Answer> = { items, answers, quickAnswers, settled: false };
    return batch;
  }

  async function afterSlowOrFailedBatch(batch: Batch<Item, Answer>, index: number): Promise<Answer> {
    try {
      if (!batch.settled) await refuseIfWaitingForItself(db);
      return (await batch.answers)[index] as Answer;
    } catch (error) {
      if (batch.items.length === 1 || !mayBeCausedByAnotherCaller(error)) throw error;
      return (await run(batch.items.slice(index, index + 1)))[0] as Answer;
    }
  }

  // Promises are most of the cost of a call, so the normal path creates only one.
  return (item) => {
    gathering ??= gather();
    const batch = gathering;
    const index = batch.items.push(item) - 1;
    return batch.quickAnswers.then((answers) =>
      answers ? (answers[index] as Answer) : afterSlowOrFailedBatch(batch, index),
    );
  };
}

function mayBeCausedByAnotherCaller(error: unknown): boolean {
  return error instanceof RedError && ['DATABASE_BUSY', 'KEY_DOMAIN_EXHAUSTED'].includes(error.code);
}

/**
 * Fails with DATABASE_BUSY if this caller holds the only connection, and so would wait for its batch for ever. The
 * database sees only the first caller of a batch. So each caller asks for a transaction itself, and cancels it at
 * once.
 */
async function refuseIfWaitingForItself(db: Database): Promise<void> {
  const withdrawal = new AbortController();
  const attempt = transact(db, () => {}, { signal: withdrawal.signal });
  withdrawal.abort();
  await attempt.catch((error: RedError) => {
    if (error.code === 'DATABASE_BUSY') throw error;
  });
}
