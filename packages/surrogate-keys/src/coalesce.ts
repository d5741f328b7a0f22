import { type Database, RedError, transact } from '@red/core';

const patienceMilliseconds = 200;

interface Batch<Item, Answer> {
  readonly items: Item[];
  readonly answers: Promise<Answer[]>;
  /** The answers, or undefined if they are slow to come. */
  readonly promptAnswers: Promise<Answer[] | undefined>;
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
    previous = answers.catch(() => {}).then(() => {});
    return { items, answers, promptAnswers: ifPrompt(answers) };
  }

  return async (item) => {
    gathering ??= gather();
    const { items, answers, promptAnswers } = gathering;
    const index = items.push(item) - 1;
    try {
      const prompt = await promptAnswers;
      if (!prompt) await refuseIfWaitingForItself(db);
      return (prompt ?? (await answers))[index] as Answer;
    } catch (error) {
      if (items.length === 1 || !mayBeAnotherCallers(error)) throw error;
      return (await run([item]))[0] as Answer;
    }
  };
}

function ifPrompt<T>(work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, patienceMilliseconds, undefined);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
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
