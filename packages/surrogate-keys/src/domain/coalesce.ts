import { type Database, RedError, transact } from '@red/core';

const patienceMilliseconds = 200;

interface Batch<Item, Answer> {
  readonly items: Item[];
  readonly answers: Promise<Answer[]>;
  /** Undefined if the batch is slow or has failed. */
  readonly promptAnswers: Promise<Answer[] | undefined>;
  settled: boolean;
}

/**
 * Turns a bulk operation into a single one. Calls of one tick, and those made while the batch before is under way,
 * go together; so any number of them takes one connection.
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
    const promptAnswers = new Promise<Answer[] | undefined>((resolve) => {
      const timer = setTimeout(resolve, patienceMilliseconds, undefined);
      const settle = (result?: Answer[]): void => {
        batch.settled = true;
        clearTimeout(timer);
        resolve(result);
      };
      previous = answers.then(settle, () => settle());
    });
    const batch: Batch<Item, Answer> = { items, answers, promptAnswers, settled: false };
    return batch;
  }

  async function afterTrouble(batch: Batch<Item, Answer>, index: number): Promise<Answer> {
    try {
      if (!batch.settled) await refuseIfWaitingForItself(db);
      return (await batch.answers)[index] as Answer;
    } catch (error) {
      if (batch.items.length === 1 || !mayBeAnotherCallers(error)) throw error;
      return (await run(batch.items.slice(index, index + 1)))[0] as Answer;
    }
  }

  // Promises are most of the cost of a call, so one that goes well makes only one.
  return (item) => {
    gathering ??= gather();
    const batch = gathering;
    const index = batch.items.push(item) - 1;
    return batch.promptAnswers.then((answers) =>
      answers ? (answers[index] as Answer) : afterTrouble(batch, index),
    );
  };
}

function mayBeAnotherCallers(error: unknown): boolean {
  return error instanceof RedError && ['DATABASE_BUSY', 'KEY_DOMAIN_EXHAUSTED'].includes(error.code);
}

/**
 * A database with one connection refuses calls from the code that holds it, but knows a batch only by its first
 * caller. So each caller of a slow batch asks for itself, and withdraws at once.
 */
async function refuseIfWaitingForItself(db: Database): Promise<void> {
  const withdrawal = new AbortController();
  const attempt = transact(db, () => {}, { signal: withdrawal.signal });
  withdrawal.abort();
  await attempt.catch((error: RedError) => {
    if (error.code === 'DATABASE_BUSY') throw error;
  });
}
